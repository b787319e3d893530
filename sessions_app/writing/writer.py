"""The one writer: takes whatever has queued and commits it in one transaction, on its own thread.

A job's future is resolved only after the commit, which is what makes an acknowledgement true.
"""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError

from sessions_app.db.errors import Unavailable, hang_up
from sessions_app.models.session_set import Kept
from sessions_app.writing.applier import EventApplier, Rejections
from sessions_app.writing.changes import Changes
from sessions_app.writing.lanes import Lanes
from sessions_app.writing.submissions import Revoked, Sender, Submission
from sessions_app.writing.unit_of_work import TransactionListener, UnitOfWork, unit_of_work

log = logging.getLogger(__name__)

MAX_QUEUED_EVENTS = 150_000
MAX_QUEUED_FOR_ONE_USER = 50_000
EVENTS_PER_COMMIT = 4_000

PATIENCE_SECONDS = 30
"""How long an endpoint waits for a commit before it tells the sender to try again."""
STALLED = "the database is not answering; send this again shortly"
STOPPING = "the server is stopping; send this again shortly"

Value = TypeVar("Value")


@dataclass(slots=True)
class _Job:
    work: Submission | Callable[[UnitOfWork], Any]
    size: int
    user_id: int | None
    """None for work that may touch anyone's sessions."""
    sender: Sender | None = None
    alone: bool = False
    result: Future[Any] = field(default_factory=Future)


class Writer:
    def __init__(self) -> None:
        self.transaction_listeners: list[TransactionListener] = []
        """Called inside each transaction, after its jobs."""
        self.listeners: list[Callable[[Changes], object]] = []
        """Called on the writer's thread after each commit."""
        self.accepting = True
        self.failure: str | None = None
        """Why a write last failed. `writing/health.py` clears it once writing works again."""
        self._ready = threading.Condition()
        self._lanes: Lanes[_Job] = Lanes()
        self._queued: Counter[int | None] = Counter()
        self._busy_since: float | None = None
        self._kept: Kept = {}
        self._thread: threading.Thread | None = None

    @property
    def idle(self) -> bool:
        with self._ready:
            return self._busy_since is None and not self._lanes

    @property
    def is_stuck(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > PATIENCE_SECONDS

    @property
    def queued(self) -> int:
        with self._ready:
            return self._queued.total()

    def submit(self, submission: Submission) -> Future[dict[int, str]]:
        """The future gives the rejected events' errors by index."""
        return self.submit_work(submission, submission.sender, len(submission.events))

    def submit_work(
        self, work: Submission | Callable[[UnitOfWork], Any], sender: Sender, size: int
    ) -> Future[Any]:
        """For work on one sender's sessions, which counts as `size` events in the queue."""
        job = _Job(work, max(size, 1), sender.token.user_id, sender)
        with self._ready:
            if not self.accepting:
                raise Unavailable(STOPPING)
            own = self._queued[job.user_id]
            if own >= MAX_QUEUED_FOR_ONE_USER or self._queued.total() >= MAX_QUEUED_EVENTS:
                raise Unavailable("the server is behind with its writes; send this again shortly")
            return self._enqueue(job, sender.connection or sender.token.pk)

    def call(
        self, work: Callable[[UnitOfWork], Value], *, after: str | None = None, alone: bool = False
    ) -> Future[Value]:
        """`after` names a connection whose frames must be stored first.

        Work that queries the sessions' own rows needs a transaction `alone`, with none unsaved.
        """
        return self._enqueue(_Job(work, 1, None, alone=alone), after)

    async def do(self, work: Callable[[UnitOfWork], Value]) -> Value:
        return await asyncio.wrap_future(self.call(work))

    def _enqueue(self, job: _Job, lane: object) -> Future[Any]:
        # Once queued, a job runs even if whoever waits for it goes away.
        job.result.set_running_or_notify_cancel()
        with self._ready:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="ullage-writer", daemon=True)
                self._thread.start()
            self._lanes.add(job, lane)
            self._queued[job.user_id] += job.size
            self._ready.notify()
        return job.result

    def _run(self) -> None:
        while True:
            self._commit(self._take())

    def _take(self) -> list[_Job]:
        with self._ready:
            self._busy_since = None
            self._ready.wait_for(lambda: self._lanes)
            self._busy_since = time.monotonic()
            jobs = self._lanes.take(EVENTS_PER_COMMIT)
            for job in jobs:
                self._queued[job.user_id] -= job.size
        return jobs

    def _commit(self, jobs: list[_Job]) -> None:
        for job in jobs:
            if job.sender and job.sender.failed:
                _fail(job, "an earlier frame was not stored; send again from that one")
        jobs = [job for job in jobs if not job.result.done()]
        try:
            results, changes = self._transact(jobs)
        except (OperationalError, InterfaceError) as error:
            self.failure = cause = hang_up(error)
            log.error("%s", cause)
            for job in jobs:
                _fail(job, f"{cause}; send this again shortly")
        except BaseException:  # Even `sys.exit` in a plugin must not end the only writer.
            self._commit_apart(jobs)
        else:
            self._announce(changes)
            for job, result in zip(jobs, results, strict=True):
                if isinstance(result, Exception):
                    job.result.set_exception(result)
                else:
                    job.result.set_result(result)

    def _announce(self, changes: Changes) -> None:
        for listener in self.listeners:
            try:
                listener(changes)
            except BaseException:
                log.exception("a listener failed, after the commit")

    def _transact(self, jobs: list[_Job]) -> tuple[list[object], Changes]:
        user_ids = {job.user_id or 0 for job in jobs}
        locked = None if 0 in user_ids else user_ids
        with unit_of_work(locked, self._kept, self.transaction_listeners) as work:
            # All events first, so that they share their queries. No other job must precede one.
            stored = iter(_store([j.work for j in jobs if isinstance(j.work, Submission)], work))
            results = [
                next(stored) if isinstance(job.work, Submission) else job.work(work) for job in jobs
            ]
        return results, work.changes

    def _commit_apart(self, jobs: list[_Job]) -> None:
        """One job has met a bug, which must not cost its neighbours."""
        if len(jobs) > 1:
            for job in jobs:
                self._commit([job])
            return
        log.exception("a write failed")
        self.failure = "the server failed to store something; its log has the cause"
        for job in jobs:
            _fail(job, "the server failed to store this; its log has the cause")


def _store(submissions: list[Submission], work: UnitOfWork) -> list[Rejections | Revoked]:
    if not submissions:
        return []
    applier = EventApplier(work)
    results = applier.apply(submissions)
    applier.save()
    return results


def _fail(job: _Job, message: str) -> None:
    if job.sender:
        job.sender.failed = True
    job.result.set_exception(Unavailable(message))


writer = Writer()
