"""The background task that probes whatever is due. What to do is read from the database."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.db.models import Q, QuerySet
from django.utils import timezone

from sessions_app.background import Tasks, repeat
from sessions_app.db.prepared import prepared
from sessions_app.db.thread import DatabaseThread
from sessions_app.limits import cache, loaded_tables
from sessions_app.limits.lookup import all_providers
from sessions_app.models import LimitEntry, Override, Session
from sessions_app.writing import corrections
from sessions_app.writing.changes import Changes
from sessions_app.writing.corrections import SESSIONS_PER_JOB
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import Value, Writer
from ullage.client.probe_record import MAX_PROBES_A_MINUTE as MAX_PROBES_A_MINUTE
from ullage.probes import runner

POLL_SECONDS = 0.25
MAX_PROBES_AT_ONCE = 8


class Resolver:
    """The caps hold for each provider, so one that is dead or flooded never delays another."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._database = DatabaseThread("limits")
        self._wake = asyncio.Event()
        self._probes = Tasks()
        self._in_flight: Counter[int] = Counter()
        self._started: defaultdict[int, deque[float]] = defaultdict(deque)
        self._configuration: object = None

    def notice(self, changes: Changes) -> None:
        if changes.wants_probe:
            self._wake.set()

    async def run(self) -> None:
        await repeat(self._step, POLL_SECONDS, self._wake)

    async def _step(self) -> None:
        # Polled, because a command in another process may have changed it.
        configuration = await self._database.call(_configuration)
        if configuration != self._configuration:
            await self._resolve_open_sessions()
            self._configuration = configuration

        entries = await self._database.call(_due)
        chosen: list[LimitEntry] = []
        for entry in entries:
            ahead = sum(other.provider_id == entry.provider_id for other in chosen)
            if ahead < self._allowance(entry.provider_id):
                chosen.append(entry)
        if chosen:
            for entry in await self._writer.do(partial(_claim, chosen)):
                self._in_flight[entry.provider_id] += 1
                self._started[entry.provider_id].append(time.monotonic())
                self._probes.start(self._probe(entry))

    def _allowance(self, provider_id: int) -> int:
        started = self._started[provider_id]
        while started and started[0] < time.monotonic() - 60:
            started.popleft()
        return min(
            MAX_PROBES_A_MINUTE - len(started), MAX_PROBES_AT_ONCE - self._in_flight[provider_id]
        )

    async def _probe(self, entry: LimitEntry) -> None:
        try:
            outcome = await runner.ask_limit(entry.provider.endpoint, entry.model)
            owed = await self._alone(partial(corrections.deliver, entry.pk, outcome))
            while owed:
                owed = await self._alone(partial(corrections.pass_on, owed))
        except Exception:
            self._configuration = None  # Some sessions may not have heard: resolve them all again.
            raise
        finally:
            self._in_flight[entry.provider_id] -= 1
            self._wake.set()

    async def _resolve_open_sessions(self) -> None:
        live = Session.objects.open().recent().order_by("-updated_at")
        ids = await self._database.call(lambda: list(live.values_list("pk", flat=True)))
        for start in range(0, max(len(ids), 1), SESSIONS_PER_JOB):
            chunk = ids[start : start + SESSIONS_PER_JOB]
            await self._alone(partial(corrections.resolve_again, chunk))

    async def _alone(self, job: Callable[[UnitOfWork], Value]) -> Value:
        return await asyncio.wrap_future(self._writer.call(job, alone=True))


def _claim(entries: list[LimitEntry], work: UnitOfWork) -> list[LimitEntry]:
    work.changes.limits = True
    return [entry for entry in entries if cache.claim(entry, work.now)]


def _configuration() -> object:
    return (
        {
            (p.pk, p.revision, p.detected_kind, frozenset(p.names), *p.sources)
            for p in all_providers()
        },
        set(_overrides()),
        loaded_tables.refresh().stamp,
    )


def _due() -> list[LimitEntry]:
    now = timezone.now()
    return list(cache.due(now)) if _any_expired(now, now - cache.LEASE) else []


@prepared
def _any_expired(now: datetime, leased_before: datetime) -> QuerySet[LimitEntry, tuple[int]]:
    expired = Q(due_at__lte=now) | Q(claimed_at__lt=leased_before)
    return LimitEntry.objects.filter(expired).values_list("pk")[:1]


@prepared
def _overrides() -> QuerySet[Override, tuple[int, datetime]]:
    return Override.objects.values_list("pk", "updated_at")
