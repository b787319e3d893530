"""Checking stored totals against a recount from the rows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from django.db.models import Q
from django.db.models.functions import TruncDate

from sessions_app.core.ledger import Totals
from sessions_app.ledger import claims, counters
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Claim, Request, Session, Tally, Turn


def discrepancies(session: Session) -> Iterator[str]:
    counted = Totals(
        turns_counted=session.totals.turns_counted, charges_counted=session.totals.charges_counted
    )
    for row in session.requests.iterator():
        counted.count_row(row.counts, row.model, row.cost, partial=row.lower_bound)
    for turn in session.turns.iterator():
        counted.count_turn(turn.counts, turn.lower_bound)
    lineages = set(session.claims.filter(since=None).values_list("user", "first_request"))
    stretches = session.claims.exclude(since=None)
    for claim, share in [*claims.shares(lineages), *counters.shares(stretches)]:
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


def tally_discrepancies(user_id: int, day: date) -> Iterator[str]:
    start = datetime.combine(day, time(), UTC)
    rows = Q(user=user_id, at__gte=start, at__lt=start + timedelta(days=1))
    recounted = dict(Tallies.recounted(rows).filled())
    stored = dict(Tallies.stored(Q(user=user_id, day=day)).filled())
    for cell in sorted(stored.keys() | recounted.keys()):
        if stored.get(cell) != recounted.get(cell):
            yield f"{cell!a}: stored {stored.get(cell)}, recounted {recounted.get(cell)}"


def tallied_days() -> list[tuple[int, date]]:
    """Each user and day that has a tally, or a row that should be in one."""
    days = set(Tally.objects.values_list("user", "day").distinct())
    for model in (Request, Turn, Claim, Charge):
        days |= set(model.objects.values_list("user", TruncDate("at", tzinfo=UTC)).distinct())
    return sorted(days)
