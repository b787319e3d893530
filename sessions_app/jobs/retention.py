"""Letting go of old readings and traces. Totals depend on neither."""

import asyncio
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby, takewhile

from django.conf import settings
from django.db.models import F, Q
from django.utils import timezone

from sessions_app.db.thread import DatabaseThread
from sessions_app.models import Event, Session, Trace
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

TRACE_MEMORY = timedelta(days=2)
TRACES_PER_STEP = 200
EVENTS_PER_STEP = 1_000
SESSIONS_PER_ROUND = 500
PAUSE_SECONDS = 0.05

_database = DatabaseThread("retention")


def forget_old_traces(work: UnitOfWork) -> bool:
    """Some of them. True if there may be more."""
    old = Trace.objects.filter(updated_at__lt=work.now - TRACE_MEMORY)
    deleted, _ = Trace.objects.filter(pk__in=old.values("pk")[:TRACES_PER_STEP]).delete()
    return deleted == TRACES_PER_STEP


async def forget_all_old_traces() -> None:
    while await writer.do(forget_old_traces):  # noqa: ASYNC110
        await asyncio.sleep(PAUSE_SECONDS)


async def thin_old_readings() -> None:
    """To each hour's peak and last."""
    if settings.ULLAGE_RETENTION_DAYS == 0:
        return
    cutoff = timezone.now() - timedelta(days=settings.ULLAGE_RETENTION_DAYS)
    # A session that is still in use is visited once a day.
    behind = Q(thinned_until__lt=cutoff - timedelta(days=1), thinned_until__lte=F("updated_at"))
    due = Session.objects.filter(Q(thinned_until=None) | behind, created_at__lt=cutoff)
    while ids := await _database.call(
        lambda: list(due.values_list("pk", flat=True)[:SESSIONS_PER_ROUND])
    ):
        for session_id in ids:
            await writer.do(partial(_thin, session_id, cutoff))
            await asyncio.sleep(PAUSE_SECONDS)


def _thin(session_id: int, cutoff: datetime, work: UnitOfWork) -> None:
    session = Session.objects.filter(pk=session_id)
    found = session.first()
    if found is None:
        return
    # A reading as new as the meter's would count again if it were resent once its id is gone.
    before = min(cutoff, found.meter.read_at or cutoff)
    unthinned = found.events.filter(
        pk__gt=found.thinned_through, mark="", type__in=["usage_update", "request"]
    ).exclude(data__contains='"items":')  # The window's composition is made of these.
    following = unthinned.order_by("pk").values_list("pk", "at", "used")[:EVENTS_PER_STEP]
    readings = list(takewhile(lambda reading: reading[1] < before, following))
    surplus: set[int] = set()
    for _, in_hour in groupby(readings, key=lambda reading: reading[1].timestamp() // 3600):
        hour = [(used or 0, pk) for pk, _, used in in_hour]
        surplus |= {pk for _, pk in hour} - {max(hour)[1], hour[-1][1]}
    Event.objects.filter(pk__in=surplus).delete()
    if readings:
        session.update(thinned_through=readings[-1][0])
    if len(readings) < EVENTS_PER_STEP:
        session.update(thinned_until=cutoff)
