"""`state`: a turn begins, waits or ends, perhaps with the agent's own count of its tokens."""

from sessions_app.writing.handlers.base import Applied, Arrival, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import State


def handle(event: State, arrival: Arrival, writers: Writers) -> Applied | None:
    session = arrival.session
    may_be_resent = event.usage and event.state == "idle" and not (event.id or event.at)
    if may_be_resent and not session.meter.turn and writers.history.ends_same_turn(session, event):
        return None

    applied = Applied(move_meter(event, arrival, writers))
    if event.usage:
        writers.ledger.count_turn(session, event.usage, arrival.at)
    elif session.meter.costs or session.totals.turn_reports:
        writers.ledger.totals.judge_from(session, arrival.at)
    if event.outcome == "failed":
        # Later runs may change the metadata, so a failure keeps what it was.
        applied.also_store = {"metadata": session.meter.metadata}
    return applied
