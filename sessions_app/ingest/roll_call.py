"""Regularly noting which watchers are connected to this process, and which to none."""

from datetime import datetime
from functools import partial

from django.utils import timezone

from sessions_app.db.thread import DatabaseThread
from sessions_app.ingest.consumers import SenderSocket
from sessions_app.models import Watcher
from sessions_app.writing import senders
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

EVERY_SECONDS = 3.0

_database = DatabaseThread("watchers")


class RollCall:
    def __init__(self) -> None:
        self._last = self._steady_since = timezone.now()

    async def take(self) -> None:
        present = {socket.machine for socket in SenderSocket.connected if socket.machine}
        any_expected = await _database.call(Watcher.objects.filter(missing=False).exists)
        if writer.accepting and (present or any_expected):
            await writer.do(partial(self.record, present))
        else:
            self._is_steady(timezone.now())

    def record(self, present: set[senders.Machine], work: UnitOfWork) -> None:
        senders.vouch_for(present, work)
        if self._is_steady(work.now):
            senders.find_missing(work)

    def _is_steady(self, now: datetime) -> bool:
        """After the server has been stopped, asleep or cut off, watchers get time to return."""
        if abs(now - self._last).total_seconds() > 2 * EVERY_SECONDS:
            self._steady_since = now
        self._last = now
        return now - self._steady_since >= senders.GRACE
