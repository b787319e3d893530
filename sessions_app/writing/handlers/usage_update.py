"""`usage_update` and `cost_update`: a reading of the fill, of the running cost, or of both."""

from sessions_app.core.effects import Charged
from sessions_app.writing import costs
from sessions_app.writing.handlers.base import Applied, Arrival, label_earlier_usage, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import CostUpdate, UsageUpdate


def handle(event: UsageUpdate | CostUpdate, arrival: Arrival, writers: Writers) -> Applied | None:
    session, before, cost = arrival.session, arrival.session.meter, event.cost
    # With no id or time to tell by, a resent reading would pass for a counter that has restarted.
    has_fallen = cost and cost.amount < before.cost_counters.get(cost.currency, 0)
    if has_fallen and not (event.id or event.at) and writers.history.has_same(session, event):
        return None

    effects = move_meter(event, arrival, writers)
    if isinstance(event, UsageUpdate) and event.items is not None:
        session.revision += 1
    if cost:
        reading = costs.Reading(arrival.at, cost, getattr(event, "used", 0))
        if rise := next((one for one in effects if isinstance(one, Charged)), None):
            is_first = cost.currency not in before.cost_counters
            counted = session.meter.costs[cost.currency]
            costs.charge(writers, session, reading, rise.amount, counted, is_first=is_first)
        elif before.costed_at and event.at and event.at < before.costed_at:
            costs.place_late(writers, session, reading)
        costs.pass_to_forks(writers, session, reading)
    if session.meter.epoch != before.epoch:
        label_earlier_usage(session, before, writers)
    return Applied(effects)
