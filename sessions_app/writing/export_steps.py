"""Storing a large OTLP export in short writer jobs, between which other senders get their turn.

The export is judged whole, outside the writer. Its calls are stored first, oldest first, and its
traces are remembered last. So a retry after a failure finds the same calls again, and the ledger
knows those that it already has.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from sessions_app import models
from sessions_app.core.meter import Meter
from sessions_app.db.bulk import Texts
from sessions_app.db.errors import Unavailable
from sessions_app.db.thread import DatabaseThread
from sessions_app.writing import telemetry, trace_growth
from sessions_app.writing.submissions import Revoked, Sender
from sessions_app.writing.trace_growth import Growth
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import PATIENCE_SECONDS, STALLED, writer
from ullage.sources.otlp.calls import Call, Compaction
from ullage.sources.otlp.export import Export

Item = TypeVar("Item")

RECORDS_PER_STEP = 100
BYTES_PER_STEP = 512 * 1024
ATTEMPTS = 5
_KEYS_PER_QUERY = 500

# A request's own thread would open a database connection for these few queries.
_reader = DatabaseThread("exports")


def store(export: Export, sender: Sender, arrived_at: datetime) -> None:
    """Returns once all is committed. Raises `Unavailable` or `Revoked`."""
    if export.size > RECORDS_PER_STEP:
        _Steps(export, sender, arrived_at).store()
    elif export.size:
        _commit(partial(telemetry.store_export, export, sender, arrived_at), sender, export.size)


def _commit(job: Callable[[UnitOfWork], Any], sender: Sender, size: int) -> Any:
    try:
        return writer.submit_work(job, sender, size).result(PATIENCE_SECONDS)
    except TimeoutError:
        raise Unavailable(STALLED) from None


class _Steps:
    def __init__(self, export: Export, sender: Sender, arrived_at: datetime) -> None:
        self._export, self._sender, self._arrived_at = export, sender, arrived_at
        self._user_id = sender.token.user_id

    def store(self) -> None:
        meters = _reader.wait_for(partial(telemetry.known_meters, self._export, self._user_id))
        told = telemetry.reconciled(self._export, meters)
        names = trace_growth.names_in(self._export, self._sender.token.name)
        overtaken: dict[str, Growth] = {}
        for _ in range(ATTEMPTS):
            grown = self._judge(names, meters, overtaken)
            self._count(told, grown)
            overtaken = self._remember(grown)
            if not overtaken:
                return
            told, names = [], list(overtaken)
        raise Unavailable("other exports keep changing the same traces; send this again shortly")

    def _judge(
        self, names: list[str], meters: dict[str, Meter], overtaken: dict[str, Growth]
    ) -> list[Growth]:
        grown: list[Growth] = []
        for some in _cut(names, _KEYS_PER_QUERY):
            stored = _reader.wait_for(partial(trace_growth.recall, self._user_id, some))
            grown += trace_growth.grow(self._export, self._sender.token.name, some, stored, meters)
        for growth in grown:
            if growth.name in overtaken:
                growth.follow(overtaken[growth.name])
        self._find_leftovers(grown)
        return grown

    def _find_leftovers(self, grown: list[Growth]) -> None:
        """What an attempt that failed had counted, and that later exports have since outdated."""
        suspects = [(growth, call) for growth in grown for call in growth.suspects()]
        for some in _cut(suspects, _KEYS_PER_QUERY):
            keys = Texts([call.key for _, call in some])
            rows = models.Request.objects.filter(user=self._user_id, key__among=keys)
            pairs = rows.values_list("key", "session__name")
            holders: dict[str, str] = _reader.wait_for(partial(dict, pairs))
            for growth, call in some:
                if call.key in holders:
                    growth.note_counted(call.moved(holders[call.key], None))

    def _count(self, told: list[Call | Compaction], grown: list[Growth]) -> None:
        fresh = [call for growth in grown for call in growth.fresh]
        outdated = [call for growth in grown for call in growth.outdated]
        restated = [call for growth in grown for call in growth.restated]
        # A call that moves is withdrawn in the step that counts it again.
        keys = {call.key for call in fresh}
        moving: defaultdict[str, list[Call]] = defaultdict(list)
        dropped: list[Call] = []
        for call in outdated:
            (moving[call.key] if call.key in keys else dropped).append(call)
        is_fresh = set(map(id, fresh))

        ordered = _cut(sorted([*told, *fresh], key=lambda one: one.at or ""), RECORDS_PER_STEP)
        to_drop = _cut(dropped, RECORDS_PER_STEP)
        for some in ordered:
            step = telemetry.Difference(outdated=list(next(to_drop, [])))
            for one in some:
                if isinstance(one, Call) and id(one) in is_fresh:
                    step.fresh.append(one)
                    step.outdated += moving.pop(one.key, ())
                else:
                    step.told.append(one)
            self._apply(step)
        for calls in to_drop:
            self._apply(telemetry.Difference(outdated=list(calls)))
        for calls in _cut(restated, RECORDS_PER_STEP):
            self._apply(telemetry.Difference(restated=list(calls)))

    def _apply(self, step: telemetry.Difference) -> None:
        job = partial(telemetry.apply, step, self._sender, self._arrived_at)
        _commit(job, self._sender, RECORDS_PER_STEP)

    def _remember(self, grown: list[Growth]) -> dict[str, Growth]:
        """Returns those that another export has changed since they were judged."""
        overtaken = {}
        for some in _cut_by_size(grown):
            job = partial(self._remember_unchanged, some)
            overtaken.update(_commit(job, self._sender, len(some)))
        return overtaken

    def _remember_unchanged(
        self, grown: list[Growth], work: UnitOfWork
    ) -> dict[str, Growth] | Revoked:
        if not models.Token.objects.still_ingesting({self._sender.token.pk}):
            return Revoked()
        stored = trace_growth.recall(self._user_id, [growth.name for growth in grown])
        changed = {one.name: one for one in grown if stored.get(one.name) != one.stored}
        trace_growth.remember(self._user_id, [g for g in grown if g.name not in changed], work.now)
        return changed


def _cut(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _cut_by_size(grown: list[Growth]) -> Iterator[list[Growth]]:
    some, size = [], 0
    for growth in grown:
        some.append(growth)
        size += len(growth.kept)
        if size >= BYTES_PER_STEP or len(some) >= _KEYS_PER_QUERY:
            yield some
            some, size = [], 0
    if some:
        yield some
