"""Keeping each saved run's unattributed share in step with the rows."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from pydantic import TypeAdapter

from sessions_app.core.claims import Remainder, unattributed
from sessions_app.core.ledger import COUNT_NAMES, Counts
from sessions_app.ledger.family import relatives_of
from sessions_app.ledger.shares import amend
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Claim, DeletedRequest, Request, Session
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


def settle(affected: set[int], sessions: SessionSet, tallies: Tallies) -> None:
    """Judge again the claims that these sessions bear on."""
    theirs = Claim.objects.filter(
        user__in={sessions.one(pk).user_id for pk in affected}, since=None
    )
    if not (affected and theirs.exists()):
        return
    family = relatives_of(affected)
    at_either_end = Request.objects.filter(
        Q(key=OuterRef("first_request")) | Q(key=OuterRef("last_request")),
        user=OuterRef("user"),
        session__in=family,
    )
    concerned = theirs.filter(Q(session__in=family) | Q(Exists(at_either_end)))
    for claim, share in shares(set(concerned.values_list("user", "first_request"))):
        assign(claim, share, sessions, tallies)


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
        )
        family = relatives_of(
            {*ends.values_list("session", flat=True), *(claim.session_id for claim in claims)}
        )
        rows = Request.objects.filter(session__in=family, named=False).select_related("session")
        identified = [(row.counts, row.session.parent_id is not None) for row in rows]
        is_back = Request.objects.filter(user=user_id, key=OuterRef("key"))
        deleted = DeletedRequest.objects.filter(~Exists(is_back), session__in=family)
        identified += ((row.counts, True) for row in deleted)
        remainders = [_REMAINDER.validate_python(claim.remainder) for claim in claims]
        result += zip(claims, unattributed(remainders, identified), strict=True)
    return result
