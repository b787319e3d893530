"""Marking sessions as disconnected when their socket or its process ends, or hooks fall silent."""

import itertools
import uuid
from collections.abc import Callable
from datetime import timedelta

from django.db import connection

from sessions_app.core.server_events import SenderVanished
from sessions_app.core.signalled import has_gone_silent
from sessions_app.core.signs import SILENCE
from sessions_app.models import Process, Session
from sessions_app.writing.meters import changing_meters
from sessions_app.writing.unit_of_work import UnitOfWork

BEAT_SECONDS = 5.0
PRESUMED_DEAD = timedelta(seconds=4 * BEAT_SECONDS)

_PROCESS = uuid.uuid4().hex[:12]
_sockets = itertools.count()


def new_connection() -> str:
    return f"{_PROCESS}:{next(_sockets)}"


def socket_ended(ended: str, work: UnitOfWork) -> None:
    _vanish(work, lambda held_by: held_by == ended)


def beat(work: UnitOfWork) -> None:
    alive = {_PROCESS}
    # SQLite has one server, so every other that a session names has ended.
    if connection.vendor != "sqlite":
        own, _ = Process.objects.get_or_create(
            name=_PROCESS, defaults={"seen_at": work.now, "steady_since": work.now}
        )
        if abs(work.now - own.seen_at) > PRESUMED_DEAD / 2:
            own.steady_since = work.now
        own.seen_at = work.now
        own.save()
        # After an outage everyone has been silent, so the others get time to be heard again.
        if work.now - own.steady_since >= PRESUMED_DEAD:
            lately = (work.now - PRESUMED_DEAD, work.now + PRESUMED_DEAD)
            Process.objects.exclude(seen_at__range=lately).delete()
        alive = set(Process.objects.values_list("name", flat=True))
    _vanish(work, lambda held_by: held_by.partition(":")[0] not in alive)
    _give_up_on_silent(work)


def _give_up_on_silent(work: UnitOfWork) -> None:
    quiet = Session.objects.filter(
        state__in=list(SILENCE),
        updated_at__lt=work.now - min(SILENCE.values()),
        stored_meter__contains='"signs":{',
    )
    if ids := [one.pk for one in quiet if has_gone_silent(one.meter, one.updated_at, work.now)]:
        with changing_meters(work) as meters:
            for session in work.sessions.by_id(ids).values():
                if has_gone_silent(session.meter, session.updated_at, work.now):
                    meters.tell(session, SenderVanished())


def _vanish(work: UnitOfWork, is_gone: Callable[[str], bool]) -> None:
    mid_turn = Session.objects.filter(state__in=["working", "waiting"]).exclude(connection="")
    work.sessions.by_id(
        pk for pk, held_by in mid_turn.values_list("pk", "connection") if is_gone(held_by)
    )
    with changing_meters(work) as meters:
        for session in work.sessions.loaded():
            in_turn = session.meter.state in ("working", "waiting")
            if in_turn and session.connection and is_gone(session.connection):
                meters.tell(session, SenderVanished())
                if session.meter.wait_lasts:
                    session.connection = ""
