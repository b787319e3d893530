"""Pricing history again after a change, newest first, in short jobs between which ingest goes on.

Each job moves the cursor in the transaction that writes its rows, so any process can take the next.
"""

import asyncio
import math
import time
from dataclasses import dataclass, field
from functools import partial

from django.db.models import QuerySet

from sessions_app.db.errors import Unavailable
from sessions_app.db.thread import DatabaseThread
from sessions_app.jobs import large_families
from sessions_app.ledger import price_state
from sessions_app.ledger.precedence import with_other_accounts
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models import Repricing, Request, Session
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

ROWS_PER_JOB = 200
SESSIONS_PER_JOB = 4
CHECK_SECONDS = 1.0
PAUSE_SECONDS = 0.002
"""Between jobs, so that pages get the interpreter too."""
AT_ONCE_SECONDS = 1.0

_database = DatabaseThread("repricing")


async def keep_up() -> None:
    """The running server's part. It polls, because another process may have made the change."""
    done, run = await _database.call(price_state.is_settled), _Run()
    while not done and writer.accepting:
        done = await _database.call(run.advance)
        await asyncio.sleep(PAUSE_SECONDS)


def catch_up(seconds: float = AT_ONCE_SECONDS) -> bool:
    """Reprice for about this long, and leave the rest to the server. True if none is left."""
    run = _Run(in_a_hurry=seconds <= AT_ONCE_SECONDS)
    try:
        done = run.advance()
        # The first job may have had to load the catalog.
        deadline = time.monotonic() + seconds
        while not (done or run.gave_up) and time.monotonic() < deadline:
            done = run.advance()
    except Unavailable:
        return False  # The change itself is stored, and the writer has logged the cause.
    return done


@dataclass
class _Run:
    in_a_hurry: bool = False
    gave_up: bool = False
    prices: str = ""
    settled: set[int] = field(default_factory=set)
    """The members of the large families that it has brought to those prices."""

    def advance(self) -> bool:
        """The next job, after any large family that the job would meet."""
        state = price_state.resumed()
        if state.fingerprint != self.prices:
            self.prices, self.settled = state.fingerprint, set()
        met = {*_next_rows(state).values_list("session", flat=True), *_next_sessions(state)}
        for family in large_families.among(met - self.settled):
            self.gave_up = self.in_a_hurry
            if self.gave_up or not large_families.reprice(family):
                return False
            self.settled |= family
        return writer.call(partial(step, run=self), alone=True).result()


def step(work: UnitOfWork, run: _Run | None = None) -> bool:
    """One job. True if history is then up to date."""
    state = price_state.resumed()
    if run and run.prices != state.fingerprint:
        return False
    if state.next_request:
        rows = list(_next_rows(state))
        _reprice_rows(rows, work)
        state.next_request = rows[-1].pk - 1 if len(rows) == ROWS_PER_JOB else 0
    if state.next_session and not state.next_request:
        ids = _next_sessions(state)
        _reprice_sessions([pk for pk in ids if not (run and pk in run.settled)], work)
        state.next_session = ids[-1] - 1 if len(ids) == SESSIONS_PER_JOB else 0
    state.save()
    return not (state.next_request or state.next_session)


def _next_rows(state: Repricing) -> QuerySet[Request]:
    return Request.objects.filter(pk__lte=state.next_request).order_by("-pk")[:ROWS_PER_JOB]


def _next_sessions(state: Repricing) -> list[int]:
    """They follow the last of the rows."""
    if _next_rows(state).count() == ROWS_PER_JOB:
        return []
    sessions = with_other_accounts(Session.objects.filter(pk__lte=state.next_session))
    return list(sessions.order_by("-pk").values_list("pk", flat=True)[:SESSIONS_PER_JOB])


def reprice(model: str) -> None:
    """Reprice one model's requests now, and wait for whatever else is out of date."""
    ids = list(Request.objects.filter(model__iexact=model).values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_PER_JOB):
        writer.call(partial(_reprice_ids, ids[start : start + ROWS_PER_JOB]), alone=True).result()
    catch_up(math.inf)


def _reprice_ids(ids: list[int], work: UnitOfWork) -> None:
    _reprice_rows(list(Request.objects.filter(pk__in=ids)), work)


def _reprice_rows(rows: list[Request], work: UnitOfWork) -> None:
    pricing = Pricing()
    if changed := [row for row in rows if pricing.cost(row) != row.cost]:
        work.sessions.by_id({row.session_id for row in changed})
        ledger = LedgerWriter(work.sessions, pricing)
        ledger.reprice(Request.objects.filter(pk__in=[row.pk for row in changed]))
        ledger.save()


def _reprice_sessions(ids: list[int], work: UnitOfWork) -> None:
    ledger = LedgerWriter(work.sessions)
    for session in work.sessions.by_id(ids).values():
        ledger.totals.regroup(session)
    ledger.save()
