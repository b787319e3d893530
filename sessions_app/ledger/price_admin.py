"""The prices that an admin has set."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import partial

from sessions_app.core.rates import Rate, Rates
from sessions_app.ledger.price_factors import region_named, tier_named
from sessions_app.ledger.price_list import ListPrice
from sessions_app.limits.catalog_names import plain
from sessions_app.models import Price, Provider
from ullage.probes import registry


def for_model(
    prices: list[Price], provider: str, registered: Provider | None, model: str
) -> list[Price]:
    """Those that name this model, the most specific and the newest first."""
    kind = registered.effective_kind if registered else provider.casefold()
    canonical = partial(registry.canonical, kind)
    providers = {"", provider.casefold(), *(registered.names if registered else ())}
    spelled = canonical(model)
    models = {spelled, canonical(plain(model))}

    def rank(price: Price) -> tuple[object, ...]:
        service = bool(tier_named(price.tier)), bool(region_named(price.region))
        exact = canonical(price.model) == spelled
        return *service, bool(price.provider), exact, price.since or date.min, price.pk

    named = (
        p for p in prices if p.provider.casefold() in providers and canonical(p.model) in models
    )
    return sorted(named, key=rank, reverse=True)


def in_force(prices: list[Price], day: date, tier: str, region: str) -> Price | None:
    for price in prices:
        in_time = price.since is None or price.since <= day
        in_tier = tier_named(price.tier) in ("", tier)
        if in_time and in_tier and region_named(price.region) in ("", region):
            return price
    return None


def rates_of(price: Price, tier: str, region: str, listed: ListPrice | None) -> Rates | None:
    """What the price leaves open follows the list price: the search fee, and any factor."""
    standard = listed.in_tier("") if listed else None
    rates = _as_stated(price)
    if rates.per_search is None and standard:
        rates = replace(rates, per_search=standard.per_search)
    if tier != tier_named(price.tier):
        special = listed.in_tier(tier) if listed else None
        scaled = rates.in_proportion(special, standard) if special and standard else None
        if scaled is None:
            return None
        rates = scaled
    if region != region_named(price.region) and not (listed and listed.region_in_name):
        factor = listed.region_factor(region) if listed else None
        return None if factor is None else rates.times(factor)
    return rates


def _as_stated(price: Price) -> Rates:
    given, written = Rate(Rate.per_token(price.input)), _rate(price.cache_write)
    return Rates(
        given,
        Rate(Rate.per_token(price.output)),
        _rate(price.cache_read),
        written,
        cache_write_1h=_rate(price.cache_write_1h) or (written and given.times(Fraction(2))),
        per_search=None if price.web_search is None else round(price.web_search.scaleb(9)),
    )


def _rate(dollars_a_million: Decimal | None) -> Rate | None:
    return None if dollars_a_million is None else Rate(Rate.per_token(dollars_a_million))
