"""After the server's clock is set back: stored times that now lie ahead must hold nothing back.

The ledger and the history keep their times, since nothing says how fast the clock was.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from sessions_app import models
from sessions_app.core.ordering import CLOCK_TOLERANCE, not_after, set_back
from sessions_app.models import Session
from sessions_app.writing.unit_of_work import UnitOfWork

ROWS_PER_STEP = 20
IN_TRANSIT = timedelta(seconds=30)
"""An event is stamped a little before it arrives, and must not look late for that."""

_OTHER_TIMES = (
    (models.Alert, "at"),
    (models.LimitEntry, "claimed_at"),
    (models.LimitEntry, "probed_at"),
    (models.LimitEntry, "served_at"),
    (models.ProviderStatus, "answered_at"),
    (models.ProviderStatus, "checked_at"),
    (models.DeletedSession, "deleted_at"),
    (models.ObservedPoint, "at"),
    (models.Token, "last_event_at"),
    (models.Token, "refused_at"),
    (models.Watcher, "heard_at"),
    (models.WindowEvidence, "at"),
)


def bring_to_present(session: Session, work: UnitOfWork) -> None:
    for name in ("archived_at", "deleted_until"):
        if (stored := getattr(session, name)) and not_after(stored, work.now) != stored:
            setattr(session, name, not_after(stored, work.now))
            work.sessions.touch(session)
    # No time in a meter is later than this one.
    if session.updated_at <= work.now + CLOCK_TOLERANCE:
        return
    session.updated_at = lately = work.now - IN_TRANSIT
    session.created_at = min(session.created_at, lately)
    earlier = session.events.filter(at__lte=lately).order_by("-at").values_list("at", flat=True)
    session.meter = set_back(session.meter, lately, earlier.first())
    work.sessions.touch(session)


def is_any_ahead(now: datetime) -> bool:
    return _ahead(Session, "updated_at", now).exists() or any(_others_ahead(now))


def step(work: UnitOfWork) -> None:
    """For what no event has put right."""
    ids = _ahead(Session, "updated_at", work.now).values_list("pk", flat=True)[:ROWS_PER_STEP]
    for session in work.sessions.by_id(ids).values():
        bring_to_present(session, work)
    for rows, field in _others_ahead(work.now):
        some = rows.filter(pk__in=rows.values("pk")[:ROWS_PER_STEP])
        _make_due(some, work.now)
        some.update(**{field: work.now - CLOCK_TOLERANCE})


def _make_due(rows: QuerySet[Any], now: datetime) -> None:
    """The next probe, check or delivery was set by the same fast clock."""
    if rows.model is models.Alert:
        models.Delivery.objects.filter(alert__in=rows, due_at__gt=now).update(due_at=now)
    elif rows.model in (models.LimitEntry, models.ProviderStatus):
        rows.update(due_at=now)


def _others_ahead(now: datetime) -> Iterator[tuple[QuerySet[Any], str]]:
    every = ((_ahead(table, field, now), field) for table, field in _OTHER_TIMES)
    return ((rows, field) for rows, field in every if rows.exists())


def _ahead(table: Any, field: str, now: datetime) -> QuerySet[Any]:
    rows: QuerySet[Any] = table.objects.filter(**{f"{field}__gt": now + CLOCK_TOLERANCE})
    return rows
