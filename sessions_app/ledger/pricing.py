"""What a request costs, by what it carries and as of its time."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.core.rates import Rates
from sessions_app.db.prepared import prepared
from sessions_app.ledger import price_admin
from sessions_app.ledger.price_factors import region_named, tier_named
from sessions_app.ledger.price_list import ListPrice
from sessions_app.ledger.price_list import listed_rates as listed_rates
from sessions_app.ledger.tallies import QUARTER
from sessions_app.limits import catalog, loaded_tables
from sessions_app.limits.catalog_names import named_as_self_hosted
from sessions_app.limits.lookup import ProviderNames
from sessions_app.models import Price, Provider, Request

RULE_VERSION = 2
"""Raise it with any change that gives a stored request another cost. History is then repriced."""

_MOST_STORABLE = 2**63 - 1

_Key = tuple[str, str, str, str, float]
"""Provider, model, tier, region and quarter of an hour, within which no price changes."""


class _Model(NamedTuple):
    set_by_admin: list[Price]
    seller: str | None
    """The provider under which the catalog lists it, or None if it is self-hosted."""


class Pricing:
    """Serves one transaction."""

    def __init__(self, provider_named: Callable[[str], Provider | None] | None = None) -> None:
        self._provider_named = provider_named or ProviderNames().find
        self._rates: dict[_Key, Rates | None] = {}
        self._models: dict[tuple[str, str], _Model] = {}

    def cost(self, row: Request) -> int | None:
        """None unless everything that the request used has a price, or the agent gave its own."""
        rates, kept, searches = self.rates(row), row.cache_write_1h, row.web_searches
        if rates and rates.covers(kept, searches):
            return _storable(rates.cost(row.counts, kept, searches, row.fill or 0))
        # For a self-hosted model, the agent's figure is a list price that nobody paid.
        if row.stated_cost and self.is_hosted(row.provider, row.model):
            return row.stated_cost
        return None

    def rates(self, row: Request) -> Rates | None:
        key = (row.provider, row.model, row.tier, row.region, row.at.timestamp() // QUARTER)
        return self._rates_for(key)

    def cost_of_sum(self, provider: str, model: str, at: datetime, counts: Counts) -> int | None:
        """For several calls added up, whose own sizes are unknown: at the standard base rates."""
        rates = self._rates_for((provider, model, "", "", at.timestamp() // QUARTER))
        return _storable(replace(rates, per_request=0).cost(counts, size=1)) if rates else None

    def is_hosted(self, provider: str, model: str) -> bool:
        return self._model(provider, model).seller is not None

    def _rates_for(self, key: _Key) -> Rates | None:
        if key not in self._rates:
            self._rates[key] = self._look_up(*key)
        return self._rates[key]

    def _look_up(
        self, provider: str, model: str, tier: str, region: str, quarter: float
    ) -> Rates | None:
        at = datetime.fromtimestamp(quarter * QUARTER, UTC)
        tier, region = tier_named(tier), region_named(region)
        prices, seller = self._model(provider, model)
        listed = None if seller is None else ListPrice(self._catalog, seller, model, at)
        if price := price_admin.in_force(prices, at.date(), tier, region):
            return price_admin.rates_of(price, tier, region, listed)
        return listed.rates(tier, region) if listed else None

    def _model(self, provider: str, model: str) -> _Model:
        if (provider, model) not in self._models:
            registered = self._provider_named(provider)
            prices = price_admin.for_model(self._prices, provider, registered, model)
            self._models[provider, model] = _Model(prices, _seller(provider, registered, model))
        return self._models[provider, model]

    @cached_property
    def _prices(self) -> list[Price]:
        return _all_prices()

    @cached_property
    def _catalog(self) -> catalog.Catalog:
        return loaded_tables.refresh()


@prepared
def _all_prices() -> QuerySet[Price]:
    return Price.objects.all()


def _seller(provider: str, registered: Provider | None, model: str) -> str | None:
    if registered and registered.effective_kind == "litellm":
        provider = ""  # It only passes requests on, so the model's name says who is paid.
    elif registered and (host := catalog.host_at(registered.url)):
        provider = host
    elif registered and registered.self_hosted:
        return None
    return None if named_as_self_hosted(provider, model) else provider


def _storable(cost: int) -> int | None:
    return cost if cost <= _MOST_STORABLE else None
