"""`usage_update`: a reading of the fill, and perhaps of the agent's running cost."""

from sessions_app.core.effects import Charged
from sessions_app.writing.handlers.base import Applied, Arrival, label_earlier_usage, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import UsageUpdate


def handle(event: UsageUpdate, arrival: Arrival, writers: Writers) -> Applied | None:
    session, before, cost = arrival.session, arrival.session.meter, event.cost
    # With no id or time to tell by, a resent reading would pass for a counter that has restarted.
    has_fallen = cost and cost.amount < before.cost_counters.get(cost.currency, 0)
    if has_fallen and not (event.id or event.at) and writers.history.has_same(session, event):
        return None

    effects = move_meter(event, arrival, writers)
    if cost and (rise := next((one for one in effects if isinstance(one, Charged)), None)):
        is_first = cost.currency not in before.cost_counters
        reading = {
            "counter": cost.amount,
            "used": event.used,
            "whole_session": cost.whole_session and is_first,
        }
        writers.ledger.charge(session, rise.amount, rise.currency, arrival.at, **reading)
    elif cost and before.costed_at and event.at and event.at < before.costed_at:
        writers.ledger.place_late_cost(session, cost, event.used, arrival.at)
    if session.meter.epoch != before.epoch:
        label_earlier_usage(session, before, writers)
    return Applied(effects)
