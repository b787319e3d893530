"""`open`: names or reopens a session, and links it to its parent and its origin."""

from sessions_app.core.transition import transition
from sessions_app.models import Session
from sessions_app.writing import costs, exits, relations
from sessions_app.writing.handlers.base import (
    Applied,
    Arrival,
    label_earlier_usage,
    note_sender,
    take_meter,
)
from sessions_app.writing.history import as_stored
from sessions_app.writing.writers import Writers
from ullage.events import InvalidEvent, Open
from ullage.names import digest


def handle(event: Open, arrival: Arrival, writers: Writers) -> Applied | None:
    session, submission = arrival.session, arrival.submission
    before, was_fork = session.meter, session.forked_from_id is not None
    meter, effects = transition(before, event, submission.arrived_at)
    if not (event.id or event.at):
        meter.bare_open = digest(as_stored(event, None))
    parent, origin = _relatives(event, arrival, writers)
    is_linked = (session.parent_id or not parent) and (was_fork or not origin)
    if not (event.id or event.at) and meter == before and is_linked:
        note_sender(event, arrival, writers)
        return None

    take_meter(event, arrival, writers, meter, effects)
    if parent:
        relations.nest(writers, session, parent)
        exits.pass_to_subagents(writers, parent)
    if origin:
        relations.fork(writers, session, origin, event.forked_after, event.at and arrival.at)
        if session.meter.costs and not was_fork:
            writers.ledger.totals.regroup(session)
        if not was_fork:
            costs.start_fork(writers, session)
    if session.meter.agent != before.agent:
        costs.pass_to_forks(writers, session)
    label_earlier_usage(session, before, writers)
    return Applied(effects, mark="fork" if origin and not was_fork else "")


def _relatives(
    event: Open, arrival: Arrival, writers: Writers
) -> tuple[Session | None, Session | None]:
    """Its parent and its origin. Neither is created if it was deleted or the event is refused."""
    session, sessions, key = arrival.session, writers.sessions, arrival.submission.key
    created = []

    def named(name: str | None) -> Session | None:
        if name is None:
            return None
        if (found := sessions.find(key(name))) or arrival.deleted.find(key(name)):
            return found
        created.append(sessions.get(key(name), arrival.at))
        return created[-1]

    # A fork's records may hold a copy of its origin's subagent.
    parent_name = None if event.secondhand and session.parent_id else event.parent
    parent, origin = named(parent_name), named(event.forked_from)
    if origin and origin.deleted_until and session.created_at <= origin.deleted_until:
        origin = None  # It was copied from what has been deleted.
    try:
        relations.check(writers, session, parent, origin)
    except InvalidEvent:
        sessions.delete(one.pk for one in created)
        raise
    sessions.unused -= {one.pk for one in (parent, origin) if one}
    if parent_name and not parent:
        arrival.deleted.note_subagent(key(parent_name), session)
    return parent, origin
