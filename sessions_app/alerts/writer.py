"""Recording alerts, each with a delivery for every destination that takes it."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property

from sessions_app.core.meter import Meter
from sessions_app.models import Alert, AlertRules, Delivery, Destination, Session
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage.meter_text import agent_label

NEWS = timedelta(minutes=15)
"""What happened longer ago is history, as in an import, and raises nothing."""

Step = Callable[["AlertWriter"], None]
"""Something that a timed rule has found to do."""


class AlertWriter:
    """One transaction's alerts, gathered until `save`."""

    def __init__(self, work: UnitOfWork) -> None:
        self.now, self.sessions = work.now, work.sessions
        self.raised: list[Alert] = []
        self._changes = work.changes

    @cached_property
    def rules(self) -> AlertRules:
        return AlertRules.current()

    def is_due(self, session: Session, kind: str, meter: Meter, at: datetime) -> bool:
        """Whether it is news, of a session that is being watched, and has not gone off yet."""
        is_watched = not (meter.closed or session.archived_at)
        return kind not in session.alarms and at > self.now - NEWS and is_watched

    def sound(
        self,
        session: Session,
        kind: str,
        what: str,
        text: str,
        mark: int = 0,
        meter: Meter | None = None,
    ) -> None:
        """`mark` tells this crossing from the next. `meter` is as of then, if not the newest."""
        session.alarms, meter = {**session.alarms, kind: mark}, meter or session.meter
        self.sessions.touch(session)
        runs = f"{agent_label(meter.agent)} {meter.shown_model}".strip() or "a session"
        text = f"{text} From {runs} on {session.source}."
        alert = Alert(kind=kind, title=f"{session.label} {what}", text=text)
        alert.at, alert.user_id, alert.session_id = self.now, session.user_id, session.pk
        self.raised.append(alert)

    def rearm(self, session: Session, kind: str) -> None:
        if session.rearm(kind):
            self.sessions.touch(session)

    def save(self) -> None:
        if self.raised:
            self._changes.alerts = True
            destinations = list(Destination.objects.all())
            Delivery.objects.bulk_create(
                Delivery(alert=alert, destination=destination, due_at=self.now)
                for alert in Alert.objects.bulk_create(self.raised)
                for destination in destinations
                if destination.takes(alert.kind)
            )


def alert_on(session_id: int, kind: str, what: str, text: str, mark: int = 0) -> Step:
    return lambda alerts: alerts.sound(alerts.sessions.one(session_id), kind, what, text, mark)
