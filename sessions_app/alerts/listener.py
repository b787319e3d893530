"""Raising the alerts that a transaction causes, before it commits."""

from sessions_app.alerts.rules import ON_CHANGE
from sessions_app.alerts.writer import AlertWriter
from sessions_app.writing.unit_of_work import UnitOfWork


def raise_alerts(work: UnitOfWork) -> None:
    alerts = AlertWriter(work)
    if changed := work.changes.sessions:
        alerts.rules.load(session.user_id for session in changed)
    for check in ON_CHANGE:
        check(work.changes, alerts)
    alerts.save()
