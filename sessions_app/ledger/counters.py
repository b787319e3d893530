"""Stretches of an agent's own usage counter, which also holds calls that it records nowhere else.

What a stretch holds beyond the requests of the session and its subagents is unattributed. It is
set against every request from its start until the session's next, since a subagent may go on after
its parent's last record. Where that takes in too much, the share is too small, never too large.
"""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Min, Q, QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.ingest.session_set import SessionSet
from sessions_app.ledger.claims import assign
from sessions_app.ledger.family import Subagents, summed
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Claim, Request, Session


def store(session: Session, totals: Counts, since: datetime, at: datetime) -> None:
    """A later reading of the same stretch raises its counts."""
    labels = {"project": session.meter.project, "agent": session.meter.agent}
    claim, _ = Claim.objects.get_or_create(
        user_id=session.user_id,
        digest=f"{session.pk}:{since.isoformat()}",
        defaults={"session": session, "since": since, "at": at, "length": 0, "remainder": []}
        | labels,
    )
    claim.remainder, claim.until = totals.highest(Counts(*claim.remainder)).values(), None
    claim.save()


def settle(affected: set[int], earliest: datetime, sessions: SessionSet, tallies: Tallies) -> None:
    """Judge again the stretches that a change from `earliest` on can bear on."""
    changed = [sessions.one(pk) for pk in affected]
    members = [*changed, *(parent for one in changed for parent in sessions.parents_of(one))]
    stretches = Claim.objects.filter(
        Q(until=None) | Q(until__gte=earliest), session__in=_namesakes(members), since__isnull=False
    )
    for claim, share in shares(stretches):
        assign(claim, share, sessions, tallies)
        claim.save(update_fields=["until"])


def _namesakes(sessions: list[Session]) -> QuerySet[Session]:
    """The same session, as a door that calls the machine something else reports it."""
    users, names = {s.user_id for s in sessions}, {s.name for s in sessions}
    return Session.objects.filter(user__in=users, name__in=names)


def shares(stretches: QuerySet[Claim]) -> Iterator[tuple[Claim, Counts]]:
    claims = list(stretches.select_related("session"))
    subagents = Subagents(claim.session for claim in claims)
    for claim in claims:
        later = claim.session.requests.filter(at__gt=claim.at, context=True)
        claim.until = later.aggregate(first=Min("at"))["first"]
        family = [claim.session, *subagents.below(claim.session), *_namesakes([claim.session])]
        rows = Request.objects.filter(session__in=family).exclude(at__lt=claim.since)
        known = summed(rows.exclude(at__gte=claim.until) if claim.until else rows)
        yield claim, Counts(*claim.remainder).beyond(known)
