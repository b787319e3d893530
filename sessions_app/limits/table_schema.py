"""The part of genai-prices' published format that Ullage uses, in which every table is stored."""

import json
import re
from datetime import date, time
from decimal import Decimal
from typing import Annotated, Any, Self

from genai_prices import types
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from ullage.events import Identifier, Tokens, Window

MAX_DOLLARS = 100_000


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    return pattern


def _as_tiered(price: object) -> object:
    return price if isinstance(price, dict) else {"base": price}


def _as_dated(prices: object) -> object:
    return prices if isinstance(prices, list) else [{"prices": prices}]


Dollars = Annotated[Decimal, Field(ge=0, le=MAX_DOLLARS), AfterValidator(lambda d: round(d, 9))]


class _Part(BaseModel):
    model_config = ConfigDict(protected_namespaces=())

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Match(_Part):
    equals: Identifier | None = None
    starts_with: Identifier | None = None
    ends_with: Identifier | None = None
    contains: Identifier | None = None
    regex: Annotated[str, Field(max_length=2_000), AfterValidator(_compiles)] | None = None
    any_of: list["Match"] | None = Field(None, alias="or")
    all_of: list["Match"] | None = Field(None, alias="and", min_length=1)

    @model_validator(mode="after")
    def _has_one_clause(self) -> Self:
        if sum(value is not None for value in vars(self).values()) != 1:
            raise ValueError("needs exactly one clause, such as `equals`")
        return self


class _Tier(_Part):
    start: Tokens
    price: Dollars


class _Tiered(_Part):
    base: Dollars
    tiers: list[_Tier] = []


_Rate = Annotated[_Tiered, BeforeValidator(_as_tiered)] | None


class _Prices(_Part):
    input_mtok: _Rate = None
    output_mtok: _Rate = None
    cache_read_mtok: _Rate = None
    cache_write_mtok: _Rate = None
    cache_write_1h_mtok: _Rate = None
    output_reasoning_mtok: _Rate = None
    web_searches_kcount: Dollars | None = None
    requests_kcount: Dollars | None = None


class _Constraint(_Part):
    # A condition that was ignored would apply its price to every request.
    model_config = ConfigDict(extra="forbid")

    type: str | None = Field(None, exclude=True)
    start_date: date | None = None
    start_time: time | None = None
    end_time: time | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if set(self.stored()) not in ({"start_date"}, {"start_time", "end_time"}):
            raise ValueError("needs either `start_date`, or `start_time` and `end_time`")
        return self


class _Dated(_Part):
    constraint: _Constraint | None = None
    prices: _Prices


class _Variant(_Dated):
    when: Annotated[dict[Identifier, Identifier], Field(min_length=1)]


class Model(_Part):
    id: Identifier
    match: Match | None = None
    context_window: Window | None = None
    prices: Annotated[list[_Dated], BeforeValidator(_as_dated)] = []
    price_variants: list[_Variant] | None = None

    @model_validator(mode="after")
    def _with_defaults(self) -> Self:
        self.match = self.match or Match.model_validate({"equals": self.id})
        self.prices = self.prices or [_Dated(prices=_Prices())]
        return self

    @property
    def is_useful(self) -> bool:
        return bool(self.context_window or any(dated.prices.input_mtok for dated in self.prices))


class Host(_Part):
    id: Identifier
    model_match: Match | None = None
    models: list[Any]
    """Checked one by one, so that one that cannot be read does not cost the rest."""


def library_objects(content: str) -> list[types.Provider]:
    hosts = [{"name": host["id"], "api_pattern": "", **host} for host in json.loads(content)]
    return types._providers_from_raw(hosts)
