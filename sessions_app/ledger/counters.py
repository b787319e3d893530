"""Stretches of an agent's own usage counter, which also holds calls that it records nowhere else.

What a stretch holds beyond the requests of the session and its subagents is unattributed. It is
set against every request from its start until the session's next, since a subagent may go on after
its parent's last record. Where that takes in too much, the share is too small, never too large.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from django.db.models import Min, Q, QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.ledger.claims import assign
from sessions_app.ledger.family import Subagents, summed
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Claim, Request, Session
from sessions_app.models.session_set import SessionSet
from ullage.names import digest


def store(session: Session, totals: Counts, since: datetime, at: datetime) -> None:
    """A later reading of the same stretch, under whichever source, raises its counts."""
    labels = {"project": session.meter.project, "agent": session.meter.agent}
    claim, _ = Claim.objects.get_or_create(
        user_id=session.user_id,
        digest=digest(session.name, since.isoformat()),
        defaults={"session": session, "since": since, "at": at, "length": 0, "remainder": []}
        | labels,
    )
    claim.remainder, claim.until = totals.highest(Counts(*claim.remainder)).values(), None
    claim.save()


def settle(
    affected: set[int], earliest: Mapping[int, datetime], sessions: SessionSet, tallies: Tallies
) -> None:
    """Judge again the stretches that each user's changes from `earliest` on can bear on."""
    if not affected:
        return
    changed = [sessions.one(pk) for pk in affected]
    members = [*changed, *(parent for one in changed for parent in sessions.parents_of(one))]
    touched = Q(until=None)
    for user_id, moment in earliest.items():
        touched |= Q(user=user_id, until__gte=moment)
    stretches = Claim.objects.filter(touched, session__in=namesakes(members), since__isnull=False)
    for claim, share in shares(stretches):
        assign(claim, share, sessions, tallies)
        claim.save(update_fields=["until"])


def namesakes(sessions: list[Session]) -> QuerySet[Session]:
    """These sessions, also as senders that call the machine something else report them."""
    users, names = {s.user_id for s in sessions}, {s.name for s in sessions}
    return Session.objects.filter(user__in=users, name__in=names)


def shares(stretches: QuerySet[Claim]) -> Iterator[tuple[Claim, Counts]]:
    for session, claims in groupby(
        stretches.select_related("session").order_by("session"), key=attrgetter("session")
    ):
        heads = list(namesakes([session]))
        subagents = Subagents(heads)
        family = [*heads, *(child for head in heads for child in subagents.below(head))]
        for claim in claims:
            later = Request.objects.filter(session__in=heads, at__gt=claim.at, context=True)
            claim.until = later.aggregate(first=Min("at"))["first"]
            rows = Request.objects.filter(session__in=family).exclude(at__lt=claim.since)
            known = summed(rows.exclude(at__gte=claim.until) if claim.until else rows)
            yield claim, Counts(*claim.remainder).beyond(known)
