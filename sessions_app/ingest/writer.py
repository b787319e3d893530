"""The one writer: takes whatever has queued and commits it in one transaction, on its own thread.

A job's future is resolved only after the commit, which is what makes an acknowledgement true.
"""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from sessions_app.ingest.batch import Batch, Changes
from sessions_app.ingest.submissions import Intake, Submission

log = logging.getLogger(__name__)

MAX_QUEUED_EVENTS = 100_000
EVENTS_PER_COMMIT = 5_000

Value = TypeVar("Value")


class Unavailable(Exception):
    """Nothing was stored, and the sender should try again."""


@dataclass(slots=True)
class _Job:
    work: Submission | Callable[[Batch], Any]
    size: int
    result: Future[Any] = field(default_factory=Future)


class Writer:
    def __init__(self) -> None:
        self.listeners: list[Callable[[Changes], object]] = []
        """Called on the writer's thread after each commit."""
        self._ready = threading.Condition()
        self._queue: deque[_Job] = deque()
        self._queued_events = 0
        self._thread: threading.Thread | None = None

    def submit(self, submission: Submission) -> Future[dict[int, str]]:
        """The future gives the rejected events' errors by index."""
        if self._queued_events >= MAX_QUEUED_EVENTS:
            raise Unavailable("the server is behind with its writes; send this again shortly")
        return self._enqueue(_Job(submission, max(len(submission.events), 1)))

    def call(self, work: Callable[[Batch], Value]) -> Future[Value]:
        return self._enqueue(_Job(work, 1))

    async def do(self, work: Callable[[Batch], Value]) -> Value:
        return await asyncio.wrap_future(self.call(work))

    def _enqueue(self, job: _Job) -> Future[Any]:
        # Once queued, a job runs even if whoever waits for it goes away.
        job.result.set_running_or_notify_cancel()
        with self._ready:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="ullage-writer", daemon=True)
                self._thread.start()
            self._queue.append(job)
            self._queued_events += job.size
            self._ready.notify()
        return job.result

    def _run(self) -> None:
        while True:
            jobs, size = [], 0
            with self._ready:
                self._ready.wait_for(lambda: self._queue)
                while self._queue and size < EVENTS_PER_COMMIT:
                    jobs.append(self._queue.popleft())
                    size += jobs[-1].size
                self._queued_events -= size
            self._commit(jobs)

    def _commit(self, jobs: list[_Job]) -> None:
        for job in jobs:
            if isinstance(job.work, Submission) and job.work.sender.failed:
                _fail(job, "an earlier frame was not stored; send again from that one")
        jobs = [job for job in jobs if not job.result.done()]
        try:
            results, changes = _transact(jobs)
        except (OperationalError, InterfaceError) as error:
            log.error("the database is unavailable: %s", error)
            connection.close()
            for job in jobs:
                _fail(job, f"the database is unavailable ({error}); send this again shortly")
        except Exception:
            self._commit_apart(jobs)
        else:
            for listener in self.listeners:
                listener(changes)
            for job, result in zip(jobs, results, strict=True):
                if isinstance(result, Exception):
                    job.result.set_exception(result)
                else:
                    job.result.set_result(result)

    def _commit_apart(self, jobs: list[_Job]) -> None:
        """One job has met a bug, which must not cost its neighbours."""
        if len(jobs) > 1:
            for job in jobs:
                self._commit([job])
            return
        log.exception("a write failed")
        for job in jobs:
            _fail(job, "the server failed to store this; its log has the cause")


def _transact(jobs: list[_Job]) -> tuple[list[object], Changes]:
    with transaction.atomic():
        batch = Batch(timezone.now())
        intake = Intake(batch, [job.work for job in jobs if isinstance(job.work, Submission)])
        results = [
            intake.accept(job.work) if isinstance(job.work, Submission) else job.work(batch)
            for job in jobs
        ]
        return results, batch.save()


def _fail(job: _Job, message: str) -> None:
    if isinstance(job.work, Submission):
        job.work.sender.failed = True
    job.result.set_exception(Unavailable(message))


writer = Writer()
