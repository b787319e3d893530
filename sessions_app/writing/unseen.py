"""The mark of a session that has finished, and that its owner has not looked at."""

from datetime import datetime, timedelta

from sessions_app.core.meter import Meter
from sessions_app.core.ordering import CLOCK_TOLERANCE, not_after
from sessions_app.models import Session
from sessions_app.writing.changes import NEWS
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

SAME_END = timedelta(seconds=30)
"""How far apart two sources may put the end of one turn."""


def follow_turns(work: UnitOfWork) -> None:
    """Runs in every transaction."""
    for session, meter, _ in work.changes.steps:
        before = session.finished_at, session.unseen
        if session.finished_at:
            session.finished_at = not_after(session.finished_at, work.now)
        ended = meter.turn_ended_at
        if ended and ended <= work.now + CLOCK_TOLERANCE and _is_another_end(session, meter, ended):
            session.finished_at, session.unseen = ended, ended > work.now - NEWS
        if session.unseen and _is_over(session, meter):
            session.unseen = False
        if (session.finished_at, session.unseen) != before:
            work.sessions.touch(session)


def look_at(pk: int, finished_at: datetime | None, patience: float | None = None) -> None:
    """A turn that has ended since `finished_at` was not seen, and keeps its mark."""

    def job(work: UnitOfWork) -> None:
        for session in work.sessions.by_id([pk]).values():
            if session.unseen and (session.finished_at or work.now) <= (finished_at or work.now):
                session.unseen = False
                work.sessions.touch(session)

    writer.call(job).result(patience)


def _is_another_end(session: Session, meter: Meter, ended: datetime) -> bool:
    if (known := session.finished_at) is None:
        return True
    return ended > known and (_began_since(meter, known) or ended - known > SAME_END)


def _is_over(session: Session, meter: Meter) -> bool:
    if meter.closed or meter.outcome == "cancelled" or session.parent_id:
        return True
    return meter.turn is not None and _began_since(meter, session.finished_at)


def _began_since(meter: Meter, moment: datetime | None) -> bool:
    """A turn that began before the last one ended is that one again, from a slower source."""
    return not (moment and meter.turn_began_at) or meter.turn_began_at >= moment
