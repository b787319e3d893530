"""Money and shares as the pages write them."""

from decimal import Decimal

from sessions_app.core.ledger import dollars
from sessions_app.ledger.report import Line
from sessions_app.models import Session
from ullage import meter_text

DASH = "–"

_CAUSES = {"expired": "expired in a pause", "system_changed": "system prompt changed"}


def money(amount: Decimal | None, currency: str) -> str:
    return DASH if amount is None else meter_text.money(amount, currency)


def in_dollars(pico: int | None, partial: bool = False) -> str:
    if pico is None:
        return "unpriced"
    return meter_text.cost_text({"USD": dollars(pico)}, partial=partial)


def cause(name: str) -> str:
    """Of a cache miss. A provider may give one that is not known here."""
    return _CAUSES.get(name, name.replace("_", " "))


def costs(line: Line) -> str:
    """Usage with no price makes it a floor, and is never free."""
    if not line.costs:
        return "unpriced" if line.has_unpriced else DASH
    return meter_text.cost_text(line.costs, partial=line.cost_is_partial)


def own_cost(session: Session) -> str:
    """Its part of every report or, if its subagents account for it all, what the agent said."""
    totals, meter = session.totals, session.meter
    if totals.costs:
        partial = totals.cost_is_partial
        estimated = totals.estimated is not None
        return meter_text.cost_text(totals.costs, partial=partial, estimated=estimated)
    if meter.cost is None and totals.unpriced_models:
        return "unpriced"
    return money(meter.cost, meter.currency)


def percent(share: float | None) -> str:
    return DASH if share is None else f"{int(share * 100)}%"
