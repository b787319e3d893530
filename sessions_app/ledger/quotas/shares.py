"""Finding an account's usage in the ledger, to share a window's rises among it."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Q

from sessions_app.core.ledger import pico
from sessions_app.core.quotas.course import NO_SESSION, began_in_sight
from sessions_app.core.quotas.shares import Shares, Spend, Spender, share_out
from sessions_app.db.ids import row_id
from sessions_app.ledger.quotas.accounts import Members, maker
from sessions_app.models import Charge, Quota, QuotaWindow, Request, Turn
from sessions_app.models.quotas import from_seconds

_LABELS = ("at", "session", "project", "model", "provider")

_Row = tuple[datetime, int, str, str, str, int, int | None]
"""The labels, the tokens and the cost."""


def shares_of(quota: Quota, window: QuotaWindow) -> tuple[Shares, Members]:
    course = window.course
    earlier = quota.windows.filter(latest_reset__lt=window.earliest_reset)
    before = earlier.order_by("-latest_reset").first()
    empty_at = began_in_sight(course, quota.seconds, before.course if before else None)
    since = from_seconds(course.steps[0].at if empty_at is None else empty_at)
    until = from_seconds(course.steps[-1].at) + timedelta(microseconds=1)
    rows = list(_usage(quota, Q(at__range=(since, until))))

    reporters = {pk for name in course.said if (pk := row_id(name))}
    members = Members({row[1] for row in rows} | reporters)
    siblings = list(Quota.objects.filter(user=quota.user_id, provider=quota.provider))
    drawing = _drawing_on(quota, siblings, members)
    spends = [
        Spend(at.timestamp(), Spender(session, project, model), tokens, cost, drawing[session])
        for at, session, project, model, provider, tokens, cost in rows
        # A request that names no provider is the plan's if its session reported the plan.
        if session in drawing and (provider or members.has_reported(session, siblings))
    ]
    spends.sort(key=lambda spend: (spend.at, spend.spender))
    return share_out(course.steps, spends, empty_at), members


def _usage(quota: Quota, period: Q) -> Iterator[_Row]:
    """With no watcher there are no requests, and the status line's costs stand in for them."""
    wanted = period & Q(user=quota.user_id) & (Q(provider__iexact=quota.provider) | Q(provider=""))
    for calls in (Request.objects.filter(wanted), Turn.objects.filter(wanted, counted=True)):
        for *labels, sent, received, cost in calls.values_list(*_LABELS, "input", "output", "cost"):
            yield (*labels, sent + received, cost)
    charges = Charge.objects.filter(wanted, counted=True, currency="USD")
    for *labels, amount in charges.values_list(*_LABELS, "reported"):
        if cost := pico(Decimal(amount)):
            yield (*labels, 0, cost)  # type: ignore[misc]


def _drawing_on(
    quota: Quota, siblings: list[Quota], members: Members
) -> dict[int, tuple[str, ...]]:
    """The sessions that use it, each with the reporters whose readings include its calls."""
    reporting = [member for member in members.by_id.values() if quota.pk in member.quotas]
    makers = {maker(member.agent) for member in reporting}
    drawing = {}
    for pk, member in members.by_id.items():
        if quota.account not in members.accounts(pk, siblings):
            continue
        is_silent = reporting and not members.has_reported(pk, [quota] if quota.scope else siblings)
        # Another agent with the same provider most likely has an API key.
        is_other_agent = member.agent and not makers & {"", maker(member.agent)}
        if is_silent and (quota.scope or is_other_agent):
            continue
        drawing[pk] = (NO_SESSION, *(str(above.id) for above in members.upwards(pk)))
    return drawing
