"""The figures for a session's limit disagree."""

from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.disputes import explain
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import AlertKind
from sessions_app.writing.changes import Changes


def check(changes: Changes, alerts: AlertWriter) -> None:
    for session in changes.sessions:
        meter = session.meter
        limit, at = meter.limit, meter.read_at or session.updated_at
        if not limit.disputed:
            alerts.rearm(session, AlertKind.DISPUTED)
        elif alerts.rules.disputed and alerts.is_due(session, AlertKind.DISPUTED, meter, at):
            text = " ".join(explain(limit, meter.used, conduct_of(session)))
            alerts.sound(session, AlertKind.DISPUTED, "has a disputed limit", text)
