"""Marking sessions as disconnected when their socket ends, or the process that held it."""

import itertools
import uuid
from collections.abc import Callable
from datetime import timedelta

from django.db import connection

from sessions_app.core.signals import SenderVanished
from sessions_app.ingest.batch import Batch
from sessions_app.models import Process, Session

BEAT_SECONDS = 5.0
PRESUMED_DEAD = timedelta(seconds=4 * BEAT_SECONDS)

_PROCESS = uuid.uuid4().hex[:12]
_sockets = itertools.count()


def new_connection() -> str:
    return f"{_PROCESS}:{next(_sockets)}"


def socket_ended(ended: str, batch: Batch) -> None:
    _vanish(batch, lambda held_by: held_by == ended)


def beat(batch: Batch) -> None:
    alive = {_PROCESS}
    # SQLite has one server, so every other that a session names has ended.
    if connection.vendor != "sqlite":
        own, _ = Process.objects.get_or_create(
            name=_PROCESS, defaults={"seen_at": batch.now, "steady_since": batch.now}
        )
        if batch.now - own.seen_at > PRESUMED_DEAD / 2:
            own.steady_since = batch.now
        own.seen_at = batch.now
        own.save()
        # After an outage everyone has been silent, so the others get time to be heard again.
        if batch.now - own.steady_since >= PRESUMED_DEAD:
            Process.objects.filter(seen_at__lt=batch.now - PRESUMED_DEAD).delete()
        alive = set(Process.objects.values_list("name", flat=True))
    _vanish(batch, lambda held_by: held_by.partition(":")[0] not in alive)


def _vanish(batch: Batch, is_gone: Callable[[str], bool]) -> None:
    mid_turn = Session.objects.filter(state__in=["working", "waiting"]).exclude(connection="")
    batch.sessions.by_id(
        pk for pk, held_by in mid_turn.values_list("pk", "connection") if is_gone(held_by)
    )
    for session in batch.sessions.loaded():
        in_turn = session.meter.state in ("working", "waiting")
        if in_turn and session.connection and is_gone(session.connection):
            batch.signal(session, SenderVanished())
