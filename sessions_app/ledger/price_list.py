"""A hosted model's list price at one time, from the catalog."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from sessions_app.core.rates import Rate, Rates
from sessions_app.ledger import price_factors
from sessions_app.limits import catalog_names as names
from sessions_app.limits.catalog import Catalog, Found, Listing

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

# The names under which the tables file a tier, and a region.
_TIER_KEYS = ("service_tier", "speed", "processing")
_REGION_KEYS = ("region", "inference_geo")
# Tiers that a provider prices alike, of which a table may list only one.
_ALIKE = {
    ("openai", "fast"): "priority",
    ("openai", "priority"): "fast",
    ("google", "flex"): "batch",
}
_CLOUDS = ("aws", "azure", "google")
# As LiteLLM spells it: `azure/eu/gpt-5`, `bedrock/us-east-1/…`.
_REGION_IN_PATH = re.compile(r"^(?:azure|bedrock\w*)/((?:us|eu|apac|ap|ca|sa)(?:-[\w-]+)?)/")


@dataclass
class ListPrice:
    catalog: Catalog
    provider: str
    model: str
    at: datetime

    def rates(self, tier: str, region: str) -> Rates | None:
        """None unless the model, the tier and the region all have a known price."""
        if (rates := self.in_tier(tier)) is None:
            return None
        if path := _REGION_IN_PATH.search(self.model.casefold()):
            if self._sources[0].model.id.startswith(f"{path[1]}/"):
                return rates
            region = region or path[1]
        if (factor := self.region_factor(self.region_in_name or region)) is None:
            return None
        return rates if factor == 1 else rates.times(factor)

    def in_tier(self, tier: str) -> Rates | None:
        if not self._sources:
            return None
        stated = [_in_tier(listing, tier, self.at) for listing in self._sources]
        if known := [rates for rates in stated if rates]:
            rates = known[0].completed_by(known[1]) if len(known) > 1 else known[0]
        elif factor := price_factors.for_tier(self._host, tier, self._family):
            return (standard := self.in_tier("")) and standard.times(factor)
        else:
            return None
        if rates.cache_write_1h is None and self._family.startswith("claude"):
            return replace(rates, cache_write_1h=rates.input.times(Fraction(2)))
        return rates

    def region_factor(self, region: str) -> Fraction | None:
        if not region:
            return Fraction(1)
        if (standard := self.in_tier("")) is None or not standard.input.base:
            return None
        host, regional = self._cloud or self._host, None
        if host == self._host:
            stated = (_variant(one.model, _REGION_KEYS, region, self.at) for one in self._sources)
            regional = next(filter(None, stated), None)
        if host == "aws" and self._host == "aws" and self.region_in_name:
            regional = standard
        elif host == "aws":
            regional = self._on_bedrock(region)
        if regional is None:
            return price_factors.for_region(host, region, self._family)
        return Fraction(regional.input.base, standard.input.base)

    @cached_property
    def region_in_name(self) -> str:
        prefix = names.BEDROCK_REGION.match(names.last_part(self.model))
        return price_factors.region_named(prefix[1]) if prefix else ""

    def _on_bedrock(self, region: str) -> Rates | None:
        name = names.last_part(self.model)
        if not self.region_in_name:
            prefix = "us-gov" if region.startswith("us-gov") else region.partition("-")[0]
            maker = "anthropic." if self._family.startswith("claude") else ""
            name = f"{prefix}.{maker}{names.makers_name(name)}"
        sources = _in_force(_for_its_region(self.catalog.find_at("aws", name), name), self.at)
        return _in_tier(sources[0], "", self.at) if sources else None

    @cached_property
    def _sources(self) -> list[Listing]:
        found = self.catalog.find(self.provider, self.model)
        return _in_force(_for_its_region(found, names.last_part(self.model)), self.at)

    @cached_property
    def _family(self) -> str:
        return names.family(names.makers_name(self._sources[-1].model.id))

    @cached_property
    def _host(self) -> str:
        """Whose price it is."""
        return names.host_key(self._sources[0].host.id)

    @cached_property
    def _cloud(self) -> str | None:
        """Who runs the model, where that decides the regional surcharge."""
        if self.region_in_name or names.last_part(self.model).startswith("anthropic."):
            return "aws"
        named = map(names.host_key, (self.provider, *self.model.split("/")[:-1]))
        return next((host for host in named if host in _CLOUDS), None)


def listed_rates(prices: "ModelPrice") -> Rates | None:
    """The library's own arithmetic takes 350 µs a request, which is too slow for ingest."""
    stated = vars(prices)
    kinds = ("input", "output", "cache_read", "cache_write", "output_reasoning", "cache_write_1h")
    given, taken, read, written, reasoned, kept = (_rate(stated.get(f"{k}_mtok")) for k in kinds)
    if given is None:
        return None
    request, search = (_fee(stated.get(f"{k}_kcount")) for k in ("requests", "web_searches"))
    return Rates(given, taken or Rate(0), read, written, reasoned, request or 0, kept, search)


def _for_its_region(found: Found, name: str) -> Found:
    """Bedrock's prices differ by region, and a listing that names none has that of the US."""
    prefix = names.BEDROCK_REGION.match(name)
    if prefix is None or prefix[1] == "us":
        return found

    def holds(listing: Listing) -> bool:
        if listing.host.id != "aws":
            return True
        # genai-prices files GovCloud under the other regions' price, though it costs more.
        if prefix[1] == "us-gov" and listing.loaded_on is None:
            return False
        anywhere = listing.model.is_match(f"anywhere.{name[prefix.end() :]}")
        return listing.model.is_match(name) and (not anywhere or "claude" in name)

    return Found(*(listing if listing and holds(listing) else None for listing in found))


def _in_force(found: Found, at: datetime) -> list[Listing]:
    """The listing that prices the model, then any that agrees with it and may know more."""
    loaded, built_in = found
    new, old = (_in_tier(listing, "", at) if listing else None for listing in found)
    if not (loaded and new):
        return [built_in] if built_in and old else []
    if not (built_in and old):
        return [loaded]
    if not _speaks_for(loaded, built_in, at.astimezone(UTC).date()):
        return [built_in]
    return [loaded, built_in] if new.agrees_with(old) else [loaded]


def _speaks_for(loaded: Listing, built_in: Listing, day: date) -> bool:
    """A table says nothing of prices before its own dates, or of a change after it was loaded."""
    changes, loaded_on = _change_days(built_in.model), loaded.loaded_on or date.max
    since = max((change for change in changes if change <= loaded_on), default=date.min)
    own = _change_days(loaded.model)
    until = min((c for c in changes if c > loaded_on and c not in own), default=date.max)
    return min([since, *own]) <= day < until


def _change_days(model: "ModelInfo") -> list[date]:
    dated = model.prices if isinstance(model.prices, list) else []
    return [day for one in dated if (day := getattr(one.constraint, "start_date", None))]


def _in_tier(listing: Listing, tier: str, at: datetime) -> Rates | None:
    if not tier:
        return listed_rates(listing.model.get_prices(at))
    rates = _variant(listing.model, _TIER_KEYS, tier, at)
    if rates is None and (other := _ALIKE.get((listing.host.id, tier))):
        return _variant(listing.model, _TIER_KEYS, other, at)
    return rates


def _variant(model: "ModelInfo", keys: tuple[str, ...], name: str, at: datetime) -> Rates | None:
    """The library would give the standard price for a variant that it does not know."""
    wanted = [{key: name} for key in keys]
    variants = [variant for variant in model.price_variants or () if variant.when in wanted]
    for variant in variants:
        if variant.constraint is None or variant.constraint.active(at):
            return listed_rates(model.get_prices(at, variant.when))
    days = [day for one in variants if (day := getattr(one.constraint, "start_date", None))]
    if not days:
        return None
    # Its first date is when the table began to record it, so earlier requests get the same factor.
    first = datetime.combine(min(days), time(12), UTC)
    now, then = listed_rates(model.get_prices(at)), listed_rates(model.get_prices(first))
    special = _variant(model, keys, name, first)
    return now.in_proportion(special, then) if now and then and special else None


def _rate(price: object) -> Rate | None:
    if price is None:
        return None
    if isinstance(price, Decimal):
        return Rate(Rate.per_token(price))
    from genai_prices.types import TieredPrices

    assert isinstance(price, TieredPrices)
    tiers = tuple((tier.start, Rate.per_token(tier.price)) for tier in price.tiers)
    return Rate(Rate.per_token(price.base), tiers)


def _fee(dollars_a_thousand: object) -> int | None:
    return round(dollars_a_thousand.scaleb(9)) if isinstance(dollars_a_thousand, Decimal) else None
