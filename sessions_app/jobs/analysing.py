"""Keeping each session's findings, and the countdown of its cache, in step with its requests.

An analysis reads a snapshot and takes no lock. Only the rows that differ are then written.
"""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

from django.db.models import Q

from sessions_app.allowance import Allowance
from sessions_app.db.errors import Unavailable
from sessions_app.db.snapshots import snapshot
from sessions_app.db.thread import DatabaseThread
from sessions_app.ledger.analysis import analysis_of
from sessions_app.ledger.caching import Warmth
from sessions_app.ledger.findings import Difference
from sessions_app.models import Session
from sessions_app.models.sessions import UNANALYSED, sessions_numbered
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

CHECK_SECONDS = 1.0
WORKING_SECONDS = 30.0
"""A session in mid-turn would be out of date again at once."""
ROWS_PER_JOB = 400
SESSIONS_PER_JOB = 50
SECONDS_PER_JOB = 0.05
REST = 4
"""Times as long as it worked, so that pages and events keep most of the interpreter."""
AT_ONCE_SECONDS = 0.5
SMALL = 2_000
"""Requests. A page does not wait for the analysis of a session with more."""

_MOST_STORABLE = 2**63 - 1
_allowance = Allowance(1 / (1 + REST), when_busy=0.03)
_database = DatabaseThread("analysing")


@dataclass(frozen=True, slots=True)
class _Result:
    session_id: int
    revision: int
    replaces: int
    difference: Difference
    warmth: Warmth | None


async def keep_up(*, working: bool) -> None:
    """It polls, because another process, or an earlier release, may have stored the requests."""
    which = Q(state="working") if working else ~Q(state="working")
    pending = await _database.call(partial(_pending, which))
    while pending and writer.accepting:
        results, worked = await _database.call(partial(_analyse_some, pending))
        await asyncio.wrap_future(writer.call(partial(_store, results), alone=True))
        await _allowance.rest_after(worked)


def catch_up(whose: Q, seconds: float = AT_ONCE_SECONDS) -> int:
    """Analyse for about this long. Returns how many sessions are left to the server."""
    deadline = time.monotonic() + seconds
    pending = _pending(whose & Q(last_position__lte=SMALL))
    left = Session.objects.filter(UNANALYSED, whose, last_position__gt=SMALL).count()
    while pending and time.monotonic() < deadline:
        results, _ = _analyse_some(pending)
        try:
            job = writer.call(partial(_store, results), alone=True)
            left += job.result(timeout=AT_ONCE_SECONDS)
        except (Unavailable, TimeoutError):
            return left + len(pending) + len(results)
    return left + len(pending)


def _pending(which: Q) -> list[int]:
    """The newest last, which is the end that they are taken from."""
    waiting = Session.objects.filter(UNANALYSED, which).values_list("updated_at", "pk")
    return [pk for _, pk in sorted(waiting)]


def _analyse_some(pending: list[int]) -> tuple[list[_Result], float]:
    """Takes them from `pending`. Also returns the processor's seconds."""
    results: list[_Result] = []
    began, rows = time.thread_time(), 0
    while pending and len(results) < SESSIONS_PER_JOB and rows < ROWS_PER_JOB:
        with snapshot():
            for session in sessions_numbered([pending.pop()]).values():
                analysis = analysis_of(session, keep=False)
                difference = Difference.of(session, analysis)
                marks = session.pk, session.revision, session.analysed
                results.append(_Result(*marks, difference, analysis.warmth))
                rows += len(difference)
        if time.thread_time() - began > SECONDS_PER_JOB:
            break
    return results, time.thread_time() - began


def _store(results: list[_Result], work: UnitOfWork) -> int:
    """Returns how many were too large to store at once."""
    sessions, unfinished = work.sessions.by_id(result.session_id for result in results), 0
    for result in results:
        session = sessions.get(result.session_id)
        if session is None or session.analysed != result.replaces:
            continue  # Another thread or process has stored its own.
        result.difference.store(ROWS_PER_JOB)
        work.sessions.touch(session)
        if len(result.difference) > ROWS_PER_JOB:
            session.analysed, unfinished = session.analysed - 1, unfinished + 1
            continue
        session.analysed, warmth = result.revision, result.warmth
        session.warm_until, session.cache_life = (
            (warmth.until, warmth.life) if warmth else (None, None)
        )
        is_storable = warmth and (warmth.cold_cost or 0) <= _MOST_STORABLE
        costs = (warmth.warm_cost, warmth.cold_cost) if warmth and is_storable else (None, None)
        session.warm_cost, session.cold_cost = costs
    return unfinished
