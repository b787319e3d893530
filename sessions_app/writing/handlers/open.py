"""`open`: names or reopens a session, and links it to its parent and its origin."""

from sessions_app.core.transition import transition
from sessions_app.writing import relations
from sessions_app.writing.handlers.base import (
    Applied,
    Arrival,
    label_earlier_usage,
    take_meter,
)
from sessions_app.writing.writers import Writers
from ullage.events import Open


def handle(event: Open, arrival: Arrival, writers: Writers) -> Applied:
    session, submission = arrival.session, arrival.submission
    before, was_fork = session.meter, session.forked_from_id is not None
    meter, effects = transition(before, event, submission.arrived_at)
    parent, origin = (
        writers.sessions.get(submission.key(name), arrival.at) if name else None
        for name in (event.parent, event.forked_from)
    )
    if event.secondhand and session.parent_id:
        parent = None  # A fork's records may hold a copy of its origin's subagent.
    relations.check(writers, session, parent, origin)

    take_meter(event, arrival, writers, meter, effects)
    if parent:
        relations.nest(writers, session, parent)
    if origin:
        relations.fork(writers, session, origin, event.forked_after, event.at and arrival.at)
        if session.meter.costs and not was_fork:
            writers.ledger.totals.regroup(session)
    label_earlier_usage(session, before, writers)
    return Applied(effects, mark="fork" if origin and not was_fork else "")
