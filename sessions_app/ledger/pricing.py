"""Finding the rates for a request, as of its time."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

from sessions_app.core.ledger import Counts
from sessions_app.core.rates import Rate, Rates
from sessions_app.ledger.tallies import QUARTER
from sessions_app.limits import catalog
from sessions_app.models import Price, Provider, Request

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

# By the identity of the library's price objects, which live as long as the process.
_listed: dict[int, Rates | None] = {}


class Pricing:
    """Serves one transaction."""

    def __init__(self, provider_named: Callable[[str], Provider | None]) -> None:
        self._provider_named = provider_named
        self._rates: dict[tuple[str, str, float], Rates | None] = {}
        self._self_hosted: dict[str, bool] = {}

    def cost(self, row: Request) -> int | None:
        # No price changes within a quarter of an hour.
        key = (row.provider, row.model, row.at.timestamp() // QUARTER)
        if key not in self._rates:
            self._rates[key] = self._set_by_admin(row) or self._from_catalog(row)
        rates = self._rates[key]
        return rates.cost(row.counts) if rates else None

    def cost_of_sum(self, provider: str, model: str, at: datetime, counts: Counts) -> int | None:
        """For several calls added up, whose own sizes are unknown: at the standard base rates."""
        row = Request.blank(provider=provider, model=model, at=at, fill=1)
        row.set_counts(counts)
        return self.cost(row)

    @cached_property
    def _prices(self) -> dict[str, list[Price]]:
        """For each model: one provider's price before any provider's, and the newest first."""
        prices: dict[str, list[Price]] = defaultdict(list)
        for price in sorted(
            Price.objects.all(), key=lambda p: (bool(p.provider), p.since or date.min, p.pk)
        ):
            prices[price.model.casefold()].insert(0, price)
        return prices

    def _set_by_admin(self, row: Request) -> Rates | None:
        for price in self._prices.get(row.model.casefold(), ()):
            in_time = price.since is None or price.since <= row.at.astimezone(UTC).date()
            if in_time and price.provider.casefold() in ("", row.provider.casefold()):
                return Rates(
                    Rate(Rate.per_token(price.input)),
                    Rate(Rate.per_token(price.output)),
                    _rate(price.cache_read),
                    _rate(price.cache_write),
                )
        return None

    def _from_catalog(self, row: Request) -> Rates | None:
        if row.provider not in self._self_hosted:
            registered = self._provider_named(row.provider)
            self._self_hosted[row.provider] = bool(registered and registered.self_hosted)
        found = (
            None if self._self_hosted[row.provider] else catalog.identify(row.provider, row.model)
        )
        return listed_rates(found[1].get_prices(row.at)) if found else None


def listed_rates(prices: "ModelPrice") -> Rates | None:
    """The library's own arithmetic takes 350 µs a request, which is too slow for ingest."""
    if id(prices) not in _listed:
        names = ("input", "output", "cache_read", "cache_write", "output_reasoning")
        given, taken, *details = (_rate(getattr(prices, f"{name}_mtok")) for name in names)
        fee = prices.requests_kcount
        per_request = round(fee.scaleb(9)) if isinstance(fee, Decimal) else 0
        read, written, reasoned = details
        _listed[id(prices)] = (
            Rates(given, taken or Rate(0), read, written, reasoned, per_request) if given else None
        )
    return _listed[id(prices)]


def _rate(price: object) -> Rate | None:
    if price is None:
        return None
    if isinstance(price, Decimal):
        return Rate(Rate.per_token(price))
    from genai_prices.types import TieredPrices

    assert isinstance(price, TieredPrices)
    tiers = tuple((tier.start, Rate.per_token(tier.price)) for tier in price.tiers)
    return Rate(Rate.per_token(price.base), tiers)
