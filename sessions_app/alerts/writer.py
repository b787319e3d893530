"""Recording alerts, each with a delivery for every destination that takes it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Q

from sessions_app.core.meter import Meter
from sessions_app.models import Alert, AlertRules, Delivery, Destination, Session
from sessions_app.models.sessions import RECENT
from sessions_app.models.twins import full_name, short_ids
from sessions_app.writing.changes import NEWS as NEWS
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage.meter_text import agent_label

Step = Callable[["AlertWriter"], None]
"""Something that a timed rule has found to do."""


class AlertWriter:
    """One transaction's alerts, gathered until `save`."""

    def __init__(self, work: UnitOfWork) -> None:
        self.now, self.sessions = work.now, work.sessions
        self.raised: list[Alert] = []
        self._changes = work.changes
        self._unnamed: list[tuple[Alert, Session]] = []

    @cached_property
    def rules(self) -> AlertRules:
        return AlertRules.current()

    def is_due(self, session: Session, kind: str, meter: Meter, at: datetime) -> bool:
        """Whether it is news, of a session that is being watched, and has not gone off yet."""
        return kind not in session.alarms and self.is_news(session, meter, at)

    def is_news(self, session: Session, meter: Meter, at: datetime) -> bool:
        return at > self.now - NEWS and not (meter.closed or session.archived_at)

    def sound(
        self,
        session: Session,
        kind: str,
        what: str,
        text: str,
        mark: object = 0,
        meter: Meter | None = None,
    ) -> None:
        """`mark` tells this crossing from the next. `meter` is as of then, if not the newest."""
        self.note(session, kind, mark)
        meter = meter or session.meter
        runs = f"{agent_label(meter.agent)} {meter.shown_model}".strip() or "a session"
        text = f"{text} From {runs} on {session.source}."
        alert = Alert(kind=kind, title=what, text=text)
        alert.at, alert.user_id, alert.session_id = self.now, session.user_id, session.pk
        self.raised.append(alert)
        self._unnamed.append((alert, session))

    def note(self, session: Session, kind: str, mark: object) -> None:
        """Record that this kind has gone off. `mark` is stored as JSON."""
        session.alarms = {**session.alarms, kind: mark}
        self.sessions.touch(session)

    def rearm(self, session: Session, kind: str) -> None:
        if session.rearm(kind):
            self.sessions.touch(session)

    def refresh_boards(self, user_ids: Iterable[int]) -> None:
        self._changes.users.update(user_ids)

    def save(self) -> None:
        if self.raised:
            self._name_sessions()
            self._changes.alerts = True
            whose = Q(owner__is_staff=True) | Q(owner__in={one.user_id or 0 for one in self.raised})
            wanted = Q(owner=None) | (whose & Q(owner__is_active=True))
            destinations = list(Destination.objects.filter(wanted).select_related("owner"))
            Delivery.objects.bulk_create(
                Delivery(alert=alert, destination=destination, due_at=self.now)
                for alert in Alert.objects.bulk_create(self.raised)
                for destination in destinations
                if destination.takes(alert.kind) and destination.may_have(alert)
            )

    def _name_sessions(self) -> None:
        ids: dict[int, str] = {}
        # A twin may be so new that it is not saved yet.
        in_hand = [
            one
            for one in self.sessions.loaded()
            if one.updated_at >= self.now - RECENT and not one.archived_at
        ]
        for user_id in {session.user_id for _, session in self._unnamed}:
            ids |= short_ids(one for one in in_hand if one.user_id == user_id)
        for alert, session in self._unnamed:
            alert.title = f"{full_name(session, ids.get(session.pk, ''))} {alert.title}"


@dataclass(frozen=True, slots=True)
class SessionStep:
    """A step that judges its one session again, which spares the writer the rule's whole search."""

    session_id: int
    judge: Callable[[Session, AlertWriter], None]

    def __call__(self, alerts: AlertWriter) -> None:
        for session in alerts.sessions.by_id([self.session_id]).values():
            self.judge(session, alerts)


def alert_on(session_id: int, kind: str, what: str, text: str, mark: int = 0) -> Step:
    return lambda alerts: alerts.sound(alerts.sessions.one(session_id), kind, what, text, mark)
