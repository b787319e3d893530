"""One transaction's alerts. A session's `alarms` have gone off and are not yet re-armed."""

from datetime import datetime, timedelta
from functools import cached_property

from sessions_app.core.disputes import explain
from sessions_app.core.growth import alternates
from sessions_app.core.ladder import Limit
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import Alert, AlertKind, AlertRules, Delivery, Destination, Session
from ullage.meter_text import agent_label, percent_of, turns

NEWS = timedelta(minutes=15)
"""What happened longer ago is history, as in an import, and raises nothing."""
REARM_POINTS = 15
"""With no compaction, the fill must be this far below the rule, so that wavering alerts once."""


class Alarms:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self.raised: list[Alert] = []

    @cached_property
    def rules(self) -> AlertRules:
        return AlertRules.current()

    def watch_fill(self, session: Session, limit: Limit, at: datetime) -> None:
        """After every event, since a session may fill and compact within one transaction."""
        meter, threshold, window = session.meter, self.rules.fill_percent, limit.full_at
        if not (threshold and window and meter.used is not None):
            return
        percent = percent_of(meter.used, window)
        if percent < threshold:
            if AlertKind.FILL in session.alarms and (
                session.alarms[AlertKind.FILL] != meter.compactions
                or (percent < threshold - REARM_POINTS and not alternates(meter.trend))
            ):
                self.rearm(session, AlertKind.FILL)
        # While a probe is awaited, the limit is a guess that is about to be corrected.
        elif self._is_due(session, AlertKind.FILL, at) and not meter.facts.pending:
            whose = "" if window == limit.tokens else " that the agent assumes"
            left = meter.turns_left
            outlook = f", with {turns(left.low, left.high)} left" if left else ""
            text = f"{meter.used:,} of the {window:,} tokens{whose}{outlook}."
            self.sound(session, AlertKind.FILL, f"is {percent}% full", text, meter.compactions)

    def watch_limit(self, session: Session) -> None:
        meter = session.meter
        limit, at = meter.limit, meter.read_at or session.updated_at
        self.watch_fill(session, limit, at)
        if not limit.disputed:
            self.rearm(session, AlertKind.DISPUTED)
        elif self.rules.disputed and self._is_due(session, AlertKind.DISPUTED, at):
            text = " ".join(explain(limit, meter.used, conduct_of(session)))
            self.sound(session, AlertKind.DISPUTED, "has a disputed limit", text)

    def sound(self, session: Session, kind: str, what: str, text: str, mark: int = 0) -> None:
        """`mark` tells this crossing from the next."""
        session.alarms = {**session.alarms, kind: mark}
        meter = session.meter
        runs = f"{agent_label(meter.agent)} {meter.shown_model}".strip() or "a session"
        text = f"{text} From {runs} on {session.source}."
        alert = Alert(kind=kind, title=f"{session.label} {what}", text=text)
        alert.at, alert.user_id, alert.session_id = self.now, session.user_id, session.pk
        self.raised.append(alert)

    def rearm(self, session: Session, kind: str) -> None:
        if kind in session.alarms:
            session.alarms = {name: mark for name, mark in session.alarms.items() if name != kind}

    def save(self) -> None:
        if self.raised:
            destinations = list(Destination.objects.all())
            Delivery.objects.bulk_create(
                Delivery(alert=alert, destination=destination, due_at=self.now)
                for alert in Alert.objects.bulk_create(self.raised)
                for destination in destinations
                if destination.takes(alert.kind)
            )

    def _is_due(self, session: Session, kind: str, at: datetime) -> bool:
        is_watched = not (session.meter.closed or session.archived_at)
        return kind not in session.alarms and at > self.now - NEWS and is_watched
