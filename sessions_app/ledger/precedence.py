"""Keeping each account's stored share equal to what `core.reconcile` decides."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, cast

from django.db.models import Exists, OuterRef, Q, QuerySet

from sessions_app.core.accounts import Share
from sessions_app.core.ledger import COUNT_NAMES, dollars
from sessions_app.core.reconcile import reconcile
from sessions_app.db.prepared import prepared
from sessions_app.ledger.accounts import BEGINNING, Accounts, RowId, is_past_reports
from sessions_app.ledger.family import named
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.shares import amend
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Claim, Session, Turn
from sessions_app.models.ledger import Usage
from sessions_app.models.session_set import SessionSet

Amendment = tuple[Usage, dict[str, Any]]
"""A row, and the fields that should have other values."""


def settle_accounts(
    changed: Mapping[int, datetime], sessions: SessionSet, tallies: Tallies, pricing: Pricing
) -> None:
    """`changed` gives saved sessions, each with the oldest time at which its usage changed."""
    due: dict[int, datetime] = {}

    def note(session: Session, at: datetime) -> None:
        for member in (session, *sessions.parents_of(session)):
            due[member.id] = min(at, due.get(member.id, at))

    for pk, session in sessions.by_id(changed).items():
        note(session, changed[pk])
    if not due:
        return
    counting = _with_open_counters(due, sessions)
    for pk, at in counting.items():
        note(sessions.one(pk), at)

    candidates = [
        session
        for session in sessions.by_id(due).values()
        if session.meter.costs or session.totals.turn_reports or session.id in counting
    ]
    # A subagent's shares are among what its parent's reported cost is set against.
    for session in sorted(candidates, key=lambda one: -len(sessions.parents_of(one))):
        if session.id not in counting and is_past_reports(session, due[session.id]):
            continue
        for row, values in amendments(session, pricing, due[session.id]):
            amend(row, values, sessions, tallies)
            note(session, row.at)


def amendments(
    session: Session,
    pricing: Pricing,
    changed_at: datetime | None = None,
    costs: Mapping[int, int | None] | None = None,
) -> Iterator[Amendment]:
    """Where what is stored differs from what the rule decides. `verify` expects none."""
    read = Accounts(session, changed_at or BEGINNING, costs)
    shares = reconcile(read.accounts, pricing.cost_of_sum)

    def biller(key: RowId, stored: int | None) -> int | None:
        if key in shares.billed:
            return stored or session.pk
        return None if stored == session.pk else stored

    for key, row in read.rows.items():
        if row.at > read.sure_from or isinstance(row, Claim):
            wanted = _as_fields(row, shares.by_id.get(key, Share()))
            if isinstance(row, Charge):
                wanted["lower_bound"] = read.leaves_out_its_start(row)
            else:
                wanted["billed_by"] = biller(key, row.billed_by)
            if isinstance(row, Claim) and not row.model:
                wanted["until"] = shares.counted_until[key]
            if differing := {name: v for name, v in wanted.items() if getattr(row, name) != v}:
                yield row, differing

    for spend in read.accounts.spends:
        key = cast(RowId, spend.id)
        if key in read.billed_by and spend.at > read.sure_from:
            stored = read.billed_by.pop(key)
            if (wanted_biller := biller(key, stored)) != stored:
                yield key[0]._default_manager.get(pk=key[1]), {"billed_by": wanted_biller}


def with_other_accounts(sessions: QuerySet[Session]) -> QuerySet[Session]:
    turns, claims, charges = (
        Exists(table.objects.filter(session=OuterRef("pk"))) for table in (Turn, Claim, Charge)
    )
    return sessions.filter(turns | claims | charges)


def _as_fields(row: Turn | Claim | Charge, share: Share) -> dict[str, Any]:
    if isinstance(row, Charge):
        return {"reported": as_text(share.reported), "counted": bool(share.reported)}
    fields = {**dict(zip(COUNT_NAMES, share.counts.values(), strict=True)), "cost": share.estimate}
    if isinstance(row, Turn):
        return {**fields, "counted": any(share.counts.values())}
    return {**fields, "reported": share.reported}


def as_text(money: int) -> str:
    return f"{dollars(money).normalize():f}"


def _with_open_counters(due: dict[int, datetime], sessions: SessionSet) -> dict[int, datetime]:
    """The sessions whose counters these changes can bear on, each with the time of the change."""
    members = list(sessions.by_id(due).values())
    changed_at: dict[tuple[int, str], datetime] = {}
    for member in members:
        key, at = (member.user_id, member.name), due[member.id]
        changed_at[key] = min(at, changed_at.get(key, at))
    users, names = {user for user, _ in changed_at}, {name for _, name in changed_at}
    found = _counters_reaching(min(due.values()), users, names)
    return {pk: changed_at[user, name] for pk, user, name in found if (user, name) in changed_at}


@prepared
def _counters_reaching(
    at: datetime, user_ids: set[int], names: set[str]
) -> QuerySet[Claim, tuple[int, int, str]]:
    reaching = Q(until=None) | Q(until__gte=at)
    claims = Claim.objects.filter(reaching, session__in=named(user_ids, names), model="")
    return claims.exclude(since=None).values_list("session", "user", "session__name")
