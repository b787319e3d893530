"""A plan's window is filling, on course to run out, used up, or available again: once each."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from django.db.models import F, Q

from sessions_app.alerts.writer import NEWS, AlertWriter, Step
from sessions_app.core.quotas.course import FULL, ROUNDING
from sessions_app.ledger.quotas.gauges import QuotaGauge, gauges_of
from sessions_app.models import Alert, AlertKind, AlertRules, Quota, QuotaWindow
from sessions_app.writing.changes import Changes
from ullage.quota_text import percent, rough_duration

THRESHOLD, ON_COURSE, USED_UP, BACK = "threshold", "on course", "used up", "back"
STILL_NEWS = timedelta(hours=12)
"""Of a reset. The server may have slept through it, on the user's own laptop."""


def check(changes: Changes, alerts: AlertWriter) -> None:
    for quota in changes.quotas:
        if (window := quota.current) and window.as_of > alerts.now - NEWS:
            told = list(window.told)
            _weigh(QuotaGauge(quota, window, alerts.now), alerts)
            if window.told != told:
                window.save(update_fields=["told", "awaited"])


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    """A window ends at its reset, or when a later one takes its place."""
    is_over = Q(latest_reset__lte=now) | ~Q(quota__current=F("pk"))
    for pk in QuotaWindow.objects.filter(is_over, awaited=True).values_list("pk", flat=True):
        yield partial(_ended, pk)


def _weigh(gauge: QuotaGauge, alerts: AlertWriter) -> None:
    window, rules, used = gauge.window, alerts.rules.of(gauge.quota.user_id), gauge.used
    if used is None:
        return
    resets = f"It resets in {_until(window.resets_at, gauge.now)}."
    if gauge.is_used_up:
        # What was on the way there is no longer worth telling.
        window.told = sorted({*window.told, THRESHOLD, ON_COURSE})
        if rules.quota and _tell(gauge, USED_UP, "is used up", resets, alerts):
            window.awaited = True
        return
    if window.awaited and used < FULL - ROUNDING:
        _tell_return(gauge, "It was reset early.", alerts)
    if rules.quota_percent and used >= rules.quota_percent:
        _tell(gauge, THRESHOLD, f"is {percent(used)} used", resets, alerts)
    if rules.quota and ON_COURSE not in window.told and (out := gauge.runs_out) and out.is_sure:
        span = " to ".join(
            dict.fromkeys(_until(at, gauge.now) for at in (out.earliest, out.latest))
        )
        text = f"{percent(used)} is used, and the rest will last about {span}. {resets}"
        _tell(gauge, ON_COURSE, "is on course to run out", text, alerts)


def _ended(pk: int, alerts: AlertWriter) -> None:
    for window in QuotaWindow.objects.filter(pk=pk, awaited=True).select_related("quota"):
        if window.latest_reset > alerts.now - STILL_NEWS:
            _tell_return(QuotaGauge(window.quota, window, alerts.now), "It has reset.", alerts)
        window.awaited = False
        window.save(update_fields=["told", "awaited"])


def _tell_return(gauge: QuotaGauge, why: str, alerts: AlertWriter) -> None:
    quota, gauge.window.awaited = gauge.quota, False
    if not alerts.rules.of(quota.user_id).quota:
        return
    account = Quota.objects.filter(
        user=quota.user_id, provider=quota.provider, account=quota.account
    )
    covering = gauges_of(account.filter(scope__in=["", quota.scope]), gauge.now)
    blocking = [other for other in covering if other.is_used_up]
    if any(other.quota == quota for other in blocking):
        return  # The next window is used up already, and has said so.
    for other in blocking[-1:]:
        until = _until(other.window.resets_at, gauge.now)
        text = f"But the {other.quota.name} quota is used up for another {until}."
        _tell(gauge, BACK, "has reset", text, alerts)
    _tell(gauge, BACK, "is available again", why, alerts)


def _tell(gauge: QuotaGauge, step: str, what: str, text: str, alerts: AlertWriter) -> bool:
    if step in gauge.window.told:
        return False
    gauge.window.told = sorted([*gauge.window.told, step])
    quota = gauge.quota
    alert = Alert(at=alerts.now, kind=AlertKind.QUOTA, title=f"{quota} quota {what}", text=text)
    alert.user_id = quota.user_id
    alerts.raised.append(alert)
    return True


def _until(moment: datetime, now: datetime) -> str:
    """An alert may be read in any time zone."""
    return rough_duration((moment - now).total_seconds())
