"""Which sessions a used-up quota has stopped, and until when."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from sessions_app.core.quotas.course import FULL
from sessions_app.ledger.quotas.accounts import Members
from sessions_app.models import Quota, QuotaWindow, Session

READING_LAG = 30
"""Seconds. The reading that came with a refusal may be dated after the turn's end."""


@dataclass(frozen=True, slots=True)
class QuotaStop:
    resets_at: datetime | None
    is_over: bool
    is_stated: bool
    """By the agent. Otherwise the turn failed while the allowance was used up."""
    name: str = ""
    """Of the window that was used up."""


def stops_of(sessions: Iterable[Session], now: datetime) -> dict[int, QuotaStop]:
    """By id. Only a session whose last turn failed costs any query."""
    failed = [one for one in sessions if one.meter.has_failed]
    if not failed:
        return {}
    earliest = min(_ended(session) for session in failed)
    theirs = Q(quota__user__in={session.user_id for session in failed})
    used_up = QuotaWindow.objects.filter(theirs, peak__gte=FULL, latest_reset__gt=earliest)
    full = list(used_up.select_related("quota"))
    owners = {window.quota.user_id for window in full}
    quotas = list(Quota.objects.filter(user__in=owners).select_related("current"))
    members, stops = Members(session.pk for session in failed if full), {}
    for session in failed:
        ended, own = _ended(session), _quotas_of(session, quotas, members)
        causes = [w for w in full if w.quota_id in own and _was_full(w, ended.timestamp())]
        is_stated, reset = session.meter.is_out_of_quota, session.meter.quota_resets_at
        if causes:
            holding = [window for window in causes if _holds(window, own[window.quota_id], now)]
            last, is_over = max(holding or causes, key=lambda window: window.resets_at), not holding
            stops[session.pk] = QuotaStop(
                last.resets_at, is_over, is_stated, own[last.quota_id].name
            )
        elif is_stated:
            stops[session.pk] = QuotaStop(reset, bool(reset and reset <= now), is_stated)
    return stops


def _holds(window: QuotaWindow, quota: Quota, now: datetime) -> bool:
    """A later window may have taken its place before its time."""
    return window.resets_at > now and (quota.current or window).course.used >= FULL


def _ended(session: Session) -> datetime:
    return session.meter.turn_ended_at or session.meter.stated_at or session.updated_at


def _was_full(window: QuotaWindow, at: float) -> bool:
    course, soon = window.course, at + READING_LAG
    return course.steps[0].at <= soon and at < course.resets_at and course.used_at(soon) >= FULL


def _quotas_of(session: Session, quotas: list[Quota], members: Members) -> dict[int, Quota]:
    own = [quota for quota in quotas if quota.user_id == session.user_id]
    reported = [quota for quota in own if members.has_reported(session.pk, [quota])]
    if reported:
        plans = {(quota.provider, quota.account) for quota in reported}
        wide = [q for q in own if not q.scope and (q.provider, q.account) in plans]
        return {quota.pk: quota for quota in reported + wide}
    # A failure says little of a session that may have an API key, unless its agent gave the cause.
    siblings = [quota for quota in own if quota.provider == session.provider.lower()]
    if not (session.meter.is_out_of_quota or session.account or _nobody_reports(siblings)):
        return {}
    accounts = members.accounts(session.pk, siblings)
    return {q.pk: q for q in siblings if q.account in accounts and not q.scope}


def _nobody_reports(siblings: list[Quota]) -> bool:
    """Their readings name no session, so none can be told from one that has an API key."""
    return bool(siblings) and not any(q.current and any(q.current.course.said) for q in siblings)
