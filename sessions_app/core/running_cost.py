"""Following the cost that an agent adds up itself. Part of `transition`; these edit its draft."""

from datetime import datetime
from decimal import Decimal

from sessions_app.core.effects import Charged, Effect
from sessions_app.core.meter import Meter
from sessions_app.core.ordering import is_older, newest
from sessions_app.core.server_events import CostAmended
from ullage import events


def count(meter: Meter, reading: events.Event, cost: events.Cost, now: datetime) -> list[Effect]:
    """Costs are ordered apart from readings, since another sender's may be newer."""
    # A meter of an earlier release knows only when it was last read.
    last = meter.costed_at or (meter.read_at if meter.costs else None)
    if is_older(reading, last, now):
        return []
    meter.costed_at = newest(reading, last, now)
    rise = rise_to(cost, meter.cost_counters.get(cost.currency))
    start_at(meter, cost)
    meter.currency = cost.currency
    meter.costs = {**meter.costs, cost.currency: meter.costs.get(cost.currency, 0) + rise}
    return [Charged(rise, cost.currency)] if rise else []


def rise_to(cost: events.Cost, previous: Decimal | None) -> Decimal:
    if previous is None:
        return Decimal(0) if cost.opening else cost.amount
    if cost.amount >= previous:
        return cost.amount - previous
    # It has restarted, unless it is the whole session's, restored from an older figure.
    return Decimal(0) if cost.whole_session else cost.amount


def holds_more(cost: events.Cost, counted: Decimal) -> bool:
    """Whether part of a whole session's cost was passed over, as perhaps another session's."""
    return cost.whole_session and cost.amount > counted


def amend(meter: Meter, amended: CostAmended) -> None:
    currency = amended.currency
    if amended.by:
        meter.costs = {**meter.costs, currency: meter.costs.get(currency, 0) + amended.by}
    if amended.starts_at is not None:
        meter.cost_counters = {**meter.cost_counters, currency: amended.starts_at}


def start_at(meter: Meter, cost: events.Cost) -> None:
    meter.cost_counters = {**meter.cost_counters, cost.currency: cost.amount}
    if len(meter.cost_counters.keys() | meter.costs.keys()) > events.MAX_CURRENCIES:
        most = events.MAX_CURRENCIES
        raise events.InvalidEvent(f"cost.currency: a session may use {most} at most")
