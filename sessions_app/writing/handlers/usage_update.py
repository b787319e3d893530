"""`usage_update`: a reading of the fill, and perhaps of the agent's running cost."""

from sessions_app.core.effects import Charged
from sessions_app.writing.handlers.base import (
    Applied,
    Arrival,
    label_earlier_usage,
    move_meter,
)
from sessions_app.writing.writers import Writers
from ullage.events import UsageUpdate


def handle(event: UsageUpdate, arrival: Arrival, writers: Writers) -> Applied:
    session, before = arrival.session, arrival.session.meter
    effects = move_meter(event, arrival, writers)
    if session.meter.costs and not before.costs:
        writers.ledger.totals.regrouped.add(session.id)
    for effect in effects:
        if isinstance(effect, Charged):
            writers.ledger.charge(session, effect.amount, effect.currency, arrival.at)
    if session.meter.epoch != before.epoch:
        label_earlier_usage(session, before, writers)
    return Applied(effects)
