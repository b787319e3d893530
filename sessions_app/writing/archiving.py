"""Archiving a session with its subagents, and bringing them back."""

from datetime import datetime

from sessions_app.core.meter import Meter
from sessions_app.ledger.family import below
from sessions_app.models import Session
from sessions_app.models.session_set import SessionSet


def archive(sessions: SessionSet, session: Session, at: datetime | None) -> None:
    """None brings them all back. A subagent that was archived earlier keeps its own time."""
    for member in _with_subagents(sessions, session):
        member.archived_at = at and (at if member is session else member.archived_at or at)
        sessions.touch(member)


def return_if_at_work(sessions: SessionSet, session: Session, meter: Meter, at: datetime) -> None:
    """With its parents, and with the subagents in mid-turn that were archived along with them."""
    if not (session.archived_at and at > session.archived_at and _is_back(session.meter, meter)):
        return
    line = (session, *sessions.parents_of(session))
    returning = [one for one in line if one.archived_at and not one.erased_at]
    times = {one.archived_at for one in returning}
    for member in _with_subagents(sessions, returning[-1]):
        if member.archived_at in times and member.meter.activity != "idle":
            returning += (member, *sessions.parents_of(member))
    for member in returning:
        member.archived_at = member.erased_at
        sessions.touch(member)


def _is_back(before: Meter, after: Meter) -> bool:
    """A new turn or a call for a person, but not the rest of the turn that was archived."""
    if not after.reports_turns and after.used != before.used:
        return True
    return after.activity not in (before.activity, "idle")


def _with_subagents(sessions: SessionSet, session: Session) -> list[Session]:
    sessions.save()  # Family links are read from the database.
    return [one for one in sessions.by_id(below({session.pk})).values() if not one.erased_at]
