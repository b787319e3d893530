"""Keeping each saved run's unattributed share in step with the rows."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import TypeAdapter

from sessions_app.core.claims import Remainder, unattributed
from sessions_app.core.ledger import COUNT_NAMES, Counts, total
from sessions_app.db.prepared import prepared
from sessions_app.ledger.family import relatives_of, summed
from sessions_app.ledger.removal import deleted_requests
from sessions_app.ledger.shares import amend
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Claim, Request, Session
from sessions_app.models.session_set import SessionSet

_REMAINDER = TypeAdapter(Remainder)


def store(session: Session, named: list[str], beyond: Remainder, at: datetime) -> None:
    identity = "\0".join(named).encode() + _REMAINDER.dump_json(beyond)
    Claim.objects.get_or_create(
        user_id=session.user_id,
        digest=hashlib.sha256(identity).hexdigest(),
        defaults={
            "session": session,
            "at": at,
            "project": session.meter.project,
            "agent": session.meter.agent,
            "first_request": named[0],
            "last_request": named[-1],
            "length": len(named),
            "remainder": _REMAINDER.dump_python(beyond, mode="json"),
        },
    )


@dataclass(slots=True)
class ChangedRequests:
    """Enough about them to tell that they cannot change a claim."""

    keys: set[str] = field(default_factory=set)
    inputs: set[int] = field(default_factory=set)
    any_nested: bool = False

    def note(self, row: Request, session: Session) -> None:
        self.keys.add(row.key)
        self.inputs.add(row.input)
        self.any_nested |= session.parent_id is not None

    def bear_on(self, claim: Claim) -> bool:
        beyond = claim.remainder
        return (
            not self.keys.isdisjoint((claim.first_request, claim.last_request))
            or any(entry["input"] in self.inputs for entry in beyond["unnamed"].values())
            or (self.any_nested and any(beyond["lump"].values()))
        )


def settle(
    affected: set[int], sessions: SessionSet, tallies: Tallies, only: ChangedRequests | None = None
) -> None:
    """Judge again the claims that these sessions bear on, or `only` these requests of theirs."""
    users = {sessions.one(pk).user_id for pk in affected}
    if not (users and _any_saved_run(users)):
        return
    theirs = Claim.objects.filter(user__in=users, since=None)
    family = relatives_of(affected)
    at_either_end = Request.objects.filter(
        Q(key=OuterRef("first_request")) | Q(key=OuterRef("last_request")),
        user=OuterRef("user"),
        session__in=family,
    )
    concerned = theirs.filter(Q(session__in=family) | Q(Exists(at_either_end)))
    due = (claim for claim in concerned if only is None or only.bear_on(claim))
    for claim, share in shares({(claim.user_id, claim.first_request) for claim in due}):
        assign(claim, share, sessions, tallies)


@prepared
def _any_saved_run(user_ids: set[int]) -> QuerySet[Claim, tuple[int]]:
    return Claim.objects.filter(user__in=user_ids, since=None).values_list("pk")[:1]


def assign(claim: Claim, share: Counts, sessions: SessionSet, tallies: Tallies) -> None:
    if share != claim.counts:
        amend(claim, dict(zip(COUNT_NAMES, share.values(), strict=True)), sessions, tallies)


def shares(lineages: Iterable[tuple[int, str]]) -> list[tuple[Claim, Counts]]:
    """What each claim of these lineages leaves unattributed, from the rows as they are now."""
    result: list[tuple[Claim, Counts]] = []
    for user_id, first in lineages:
        lineage = Claim.objects.filter(user=user_id, first_request=first)
        claims = list(lineage.order_by("length", "last_request", "digest"))
        ends = Request.objects.filter(
            user=user_id, key__in=[first, *(claim.last_request for claim in claims)]
        ).filter(session__deletion=None)
        family = relatives_of(
            {*ends.values_list("session", flat=True), *(claim.session_id for claim in claims)}
        )
        remainders = [_REMAINDER.validate_python(claim.remainder) for claim in claims]
        listed = Q(input__in={entry.input for one in remainders for entry in one.unnamed.values()})
        nested = set(
            Session.objects.filter(pk__in=family).exclude(parent=None).values_list("pk", flat=True)
        )
        rows = Request.objects.filter(session__in=family, named=False)
        deleted = deleted_requests(family)
        identified = [
            (Counts(*counts), session in nested)
            for session, *counts in rows.filter(listed).values_list("session", *COUNT_NAMES)
        ]
        identified += ((row.counts, True) for gone in deleted for row in gone.filter(listed))
        others = Counts()
        if any(any(one.lump.values()) for one in remainders):
            others = summed(rows.filter(~listed, session__in=nested))
            others += total(summed(gone.exclude(listed)) for gone in deleted)
        result += zip(claims, unattributed(remainders, identified, others), strict=True)
    return result
