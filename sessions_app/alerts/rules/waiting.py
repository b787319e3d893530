"""A session has waited too long on a person."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sessions_app.alerts.writer import NEWS, Step, alert_on
from sessions_app.models import AlertKind, AlertRules, Session


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if not rules.waiting_seconds:
        return
    patience = timedelta(seconds=rules.waiting_seconds)
    for session in Session.objects.filter(
        state="waiting", archived_at=None, updated_at__gt=now - patience - NEWS
    ):
        since = session.meter.waiting_since or session.updated_at
        mark = int(since.timestamp() * 1000)
        if now - since >= patience and session.alarms.get(AlertKind.WAITING) != mark:
            seconds = int((now - since).total_seconds())
            text = f"For {seconds} s." if seconds < 120 else f"For {seconds // 60} minutes."
            yield alert_on(session.pk, AlertKind.WAITING, "is waiting on you", text, mark)
