"""Checking stored totals against a recount from the rows, and pricing rows again."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from sessions_app.core.ledger import Totals
from sessions_app.ingest.batch import Batch
from sessions_app.ingest.writer import writer
from sessions_app.ledger import claims
from sessions_app.models import Request, Session

ROWS_PER_JOB = 1_000


def discrepancies(session: Session) -> Iterator[str]:
    counted = Totals()
    for row in session.requests.iterator():
        counted.count_row(row.counts, row.model, row.cost, row.restored)
    for turn in session.turns.iterator():
        counted.count_turn(turn.counts, turn.lower_bound)
    for claim, share in claims.shares(set(session.claims.values_list("user", "first_request"))):
        if claim.session_id == session.pk:
            counted.unattributed += share
    for name in Totals.__dataclass_fields__:
        stored, recounted = getattr(session.totals, name), getattr(counted, name)
        if stored != recounted:
            yield f"{name}: stored {stored}, recounted {recounted}"

    charged: defaultdict[str, Decimal] = defaultdict(Decimal)
    for currency, amount in session.charges.values_list("currency", "amount").iterator():
        charged[currency] += Decimal(amount)
    if (reported := {name: cost for name, cost in session.meter.costs.items() if cost}) != charged:
        yield f"reported cost: stored {reported}, recounted {dict(charged)}"


def reprice(model: str) -> None:
    """In small steps, so that ingest goes on between them."""
    ids = list(Request.objects.filter(model__iexact=model).values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_PER_JOB):
        writer.call(partial(_reprice, ids[start : start + ROWS_PER_JOB])).result()


def _reprice(ids: list[int], batch: Batch) -> None:
    batch.book.reprice(Request.objects.filter(pk__in=ids))
