"""The background task that checks every provider, whether or not a session uses it."""

from functools import partial

from django.utils import timezone

from sessions_app.background import Tasks, repeat
from sessions_app.db.thread import DatabaseThread
from sessions_app.limits import status
from sessions_app.models import Provider
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import Writer
from ullage.probes import runner

POLL_SECONDS = 1.0


class StatusChecker:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._database = DatabaseThread("status")
        self._checks = Tasks()
        self._in_flight: set[int] = set()

    async def run(self) -> None:
        await repeat(self._step, POLL_SECONDS)

    async def _step(self) -> None:
        for provider in await self._database.call(lambda: status.due(timezone.now())):
            is_idle = provider.pk not in self._in_flight
            if is_idle and await self._writer.do(partial(_claim, provider)):
                self._in_flight.add(provider.pk)
                self._checks.start(self._check(provider))

    async def _check(self, provider: Provider) -> None:
        try:
            model, known = await self._database.call(partial(status.model_to_ask, provider))
            outcome = await runner.ask_status(provider.endpoint, model, known=known)
            await self._writer.do(partial(record, provider, outcome))
        finally:
            self._in_flight.discard(provider.pk)


def record(provider: Provider, outcome: runner.Outcome[bool], work: UnitOfWork) -> None:
    status.record_check(provider, outcome, work.now)
    work.changes.limits = True


def _claim(provider: Provider, work: UnitOfWork) -> bool:
    return status.claim(provider, work.now)
