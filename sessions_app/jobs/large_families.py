"""Repricing a family whose reported costs are set against too many requests for one job.

The changes are worked out on a snapshot and written a few at a time. They go in order of time, so
that a turn's new estimate and the reported cost that it replaces do not both count for long.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from django.db.models import Exists, OuterRef, Q, Sum

from sessions_app.db.snapshots import snapshot
from sessions_app.ledger import precedence, price_state
from sessions_app.ledger.family import below, heads_of
from sessions_app.ledger.precedence import Amendment
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.shares import amend
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Request, Session
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

LARGE = 300
"""Requests, with those of subagents."""
CHANGES_PER_JOB = 40


def among(ids: set[int]) -> Iterator[set[int]]:
    """The large families of these sessions that have more than requests to count."""
    has_subagents = Exists(Session.objects.filter(parent=OuterRef("pk")))
    heads = Session.objects.filter(Q(last_position__gt=LARGE) | has_subagents, pk__in=heads_of(ids))
    for head in heads.values_list("pk", flat=True):
        members = Session.objects.filter(pk__in=(family := below({head})))
        is_large = members.aggregate(size=Sum("last_position", default=0))["size"] > LARGE
        if is_large and precedence.with_other_accounts(members).exists():
            yield family


def reprice(family: set[int]) -> bool:
    """False if the prices change again, or the server stops."""
    # Events may overtake a round, so it ends only with one that finds nothing to change.
    while True:
        with snapshot():
            prices, changes = price_state.fingerprint(), _changes(family)
        if not changes:
            return True
        for start in range(0, len(changes), CHANGES_PER_JOB):
            job = partial(_write, changes[start : start + CHANGES_PER_JOB], prices)
            if not (writer.accepting and writer.call(job, alone=True).result()):
                return False


def _changes(family: set[int]) -> list[Amendment]:
    pricing, members = Pricing(), Session.objects.filter(pk__in=family)  # Less any since deleted.
    changes: list[Amendment] = [
        (row, {"cost": cost} if cost is None else {"cost": cost, "billed_by": None})
        for row in Request.objects.filter(session__in=members).iterator()
        if (cost := pricing.cost(row)) != row.cost
    ]
    costs = {row.pk: values["cost"] for row, values in changes}
    for session in precedence.with_other_accounts(members):
        changes += precedence.amendments(session, pricing, costs=costs)
    return sorted(changes, key=lambda change: change[0].at)


def _write(changes: Sequence[Amendment], prices: str, work: UnitOfWork) -> bool:
    if prices != price_state.fingerprint():
        return False
    tallies, ids = Tallies(), [seen.pk for seen, _ in changes]
    stored = {kind: kind._default_manager.in_bulk(ids) for kind in {type(c[0]) for c in changes}}
    for seen, values in changes:
        row = stored[type(seen)].get(seen.pk)
        # One that an event has changed meanwhile has been judged with the present prices.
        is_same = row and (row.share(), row.counts) == (seen.share(), seen.counts)
        if row and is_same and work.sessions.by_id([row.serializable_value("session")]):
            amend(row, values, work.sessions, tallies)
    tallies.add_to_stored()
    return True
