"""`signal`: what a hook, or a watcher of the agent's process, saw happen."""

from sessions_app.core.meter import Meter
from sessions_app.core.transition import transition
from sessions_app.writing import exits
from sessions_app.writing.handlers.base import (
    Applied,
    Arrival,
    label_earlier_usage,
    note_sender,
    take_meter,
)
from sessions_app.writing.writers import Writers
from ullage.events import Signal


def handle(event: Signal, arrival: Arrival, writers: Writers) -> Applied | None:
    session, before = arrival.session, arrival.session.meter
    meter, effects = transition(before, event, arrival.submission.arrived_at)
    if event.signal == "alive":  # It is no activity, so the session's age stays.
        note_sender(event, arrival, writers)
        writers.meters.adopt(session, meter, effects, arrival.at)
    else:
        take_meter(event, arrival, writers, meter, effects)
    label_earlier_usage(session, before, writers)
    if event.signal == "exit":
        exits.pass_to_subagents(writers, session)
    # Most are a tool's start or end, which would only swell the history.
    return Applied(effects) if effects or _shown(before) != _shown(session.meter) else None


def _shown(meter: Meter) -> tuple[object, ...]:
    return meter.state, meter.reason, meter.tool, meter.outcome, meter.turn_ended_at
