"""Pricing history again after a change, newest first, in short jobs between which ingest goes on.

Each job moves the cursor in the transaction that writes its rows, so any process can take the next.
"""

import asyncio
import time
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet

from sessions_app.db.errors import Unavailable
from sessions_app.db.thread import DatabaseThread
from sessions_app.ledger import price_state
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.writer import LedgerWriter
from sessions_app.limits.lookup import ProviderNames
from sessions_app.models import Charge, Claim, Request, Session, Turn
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

ROWS_PER_JOB = 1_000
SESSIONS_PER_JOB = 20
CHECK_SECONDS = 1.0
PAUSE_SECONDS = 0.02
"""Between jobs, in which another process can take the write lock."""
AT_ONCE_SECONDS = 2.0

_database = DatabaseThread("repricing")


async def keep_up() -> None:
    """The running server's part. It polls, because another process may have made the change."""
    done = await _database.call(price_state.is_settled)
    while not done and writer.accepting:
        done = await asyncio.wrap_future(writer.call(step, alone=True))
        await asyncio.sleep(PAUSE_SECONDS)


def catch_up(seconds: float = AT_ONCE_SECONDS) -> bool:
    """Reprice for about this long, and leave the rest to the server. True if none is left."""
    try:
        done = writer.call(step, alone=True).result()
        # The first job may have had to load the catalog.
        deadline = time.monotonic() + seconds
        while not done and time.monotonic() < deadline:
            done = writer.call(step, alone=True).result()
    except Unavailable:
        return False  # The change itself is stored, and the writer has logged the cause.
    return done


def step(work: UnitOfWork) -> bool:
    """One job. True if history is then up to date."""
    state = price_state.resumed()
    if state.next_request:
        due = Request.objects.filter(pk__lte=state.next_request).order_by("-pk")
        rows = list(due[:ROWS_PER_JOB])
        _reprice_rows(rows, work)
        state.next_request = rows[-1].pk - 1 if len(rows) == ROWS_PER_JOB else 0
    if state.next_session and not state.next_request:
        ids = list(_with_other_accounts(state.next_session)[:SESSIONS_PER_JOB])
        _reprice_sessions(ids, work)
        state.next_session = ids[-1] - 1 if len(ids) == SESSIONS_PER_JOB else 0
    state.save()
    return not (state.next_request or state.next_session)


def reprice(model: str) -> None:
    """Reprice one model's requests now, and wait for whatever else is out of date."""
    ids = list(Request.objects.filter(model__iexact=model).values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_PER_JOB):
        writer.call(partial(_reprice_ids, ids[start : start + ROWS_PER_JOB]), alone=True).result()
    catch_up(float("inf"))


def _reprice_ids(ids: list[int], work: UnitOfWork) -> None:
    _reprice_rows(list(Request.objects.filter(pk__in=ids)), work)


def _reprice_rows(rows: list[Request], work: UnitOfWork) -> None:
    pricing = Pricing(ProviderNames().find)
    if changed := [row for row in rows if pricing.cost(row) != row.cost]:
        work.sessions.by_id({row.session_id for row in changed})
        ledger = LedgerWriter(work.sessions, pricing)
        ledger.reprice(Request.objects.filter(pk__in=[row.pk for row in changed]))
        ledger.save()


def _with_other_accounts(highest: int) -> QuerySet[Session, int]:
    turns, claims, charges = (
        Exists(table.objects.filter(session=OuterRef("pk"))) for table in (Turn, Claim, Charge)
    )
    sessions = Session.objects.filter(turns | claims | charges, pk__lte=highest)
    return sessions.order_by("-pk").values_list("pk", flat=True)


def _reprice_sessions(ids: list[int], work: UnitOfWork) -> None:
    ledger = LedgerWriter(work.sessions)
    for session in work.sessions.by_id(ids).values():
        ledger.totals.regroup(session)
    ledger.save()
