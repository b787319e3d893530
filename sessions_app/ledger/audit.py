"""Checking stored totals against a recount from the rows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from django.db.models import F, Q
from django.db.models.functions import TruncDate

from sessions_app.core.blocks import DAY
from sessions_app.core.ledger import Totals
from sessions_app.ledger import claims, precedence
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.tallies import QUARTER, Tallies
from sessions_app.models import Charge, Claim, Request, Session, Tally, Turn


def discrepancies(session: Session, pricing: Pricing | None = None) -> Iterator[str]:
    pricing = pricing or Pricing()
    counted, mispriced = Totals(), []
    for request in session.requests.iterator():
        request.add_to(counted)
        if (cost := pricing.cost(request)) != request.cost:
            mispriced.append((request.key, request.cost, cost))
    for key, was, cost in mispriced[:1]:
        yield f"cost of {len(mispriced):,} requests, as {key!a}: stored {was}, recounted {cost}"
    for row in (*session.turns.all(), *session.claims.all(), *session.charges.all()):
        row.add_to(counted)

    lineages = set(session.claims.filter(since=None).values_list("user", "first_request"))
    for claim, share in claims.shares(lineages):
        if claim.session_id == session.pk and share != claim.counts:
            yield f"{claim!a}: stored {claim.counts}, recounted {share}"
    if session.meter.costs or counted.turn_reports or session.claims.exclude(since=None).exists():
        for amended, values in precedence.amendments(session, pricing):
            was_stored = {name: getattr(amended, name) for name in values}
            yield f"{amended!a}: stored {was_stored}, recounted {values}"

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
    first = int(start.timestamp()) // QUARTER
    quarters = Q(user=user_id, quarter__gte=first, quarter__lt=first + DAY)
    stored = dict(Tallies.stored(quarters).filled())
    for cell in sorted(stored.keys() | recounted.keys()):
        if stored.get(cell) != recounted.get(cell):
            yield f"{cell!a}: stored {stored.get(cell)}, recounted {recounted.get(cell)}"


def tallied_days() -> list[tuple[int, date]]:
    """Each user and day that has a tally, or a row that should be in one."""
    numbered = Tally.objects.values_list("user", F("quarter") / DAY).distinct()
    days = {(user, date(1970, 1, 1) + timedelta(days=number)) for user, number in numbered}
    for model in (Request, Turn, Claim, Charge):
        days |= set(model.objects.values_list("user", TruncDate("at", tzinfo=UTC)).distinct())
    return sorted(days)
