"""Pricing stored requests again, after a price has changed."""

from functools import partial

from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models import Request
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

ROWS_PER_JOB = 1_000


def reprice(model: str) -> None:
    """In small steps, so that ingest goes on between them."""
    ids = list(Request.objects.filter(model__iexact=model).values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_PER_JOB):
        writer.call(partial(_reprice, ids[start : start + ROWS_PER_JOB])).result()


def _reprice(ids: list[int], work: UnitOfWork) -> None:
    ledger = LedgerWriter(work.sessions)
    ledger.reprice(Request.objects.filter(pk__in=ids))
    ledger.save()
