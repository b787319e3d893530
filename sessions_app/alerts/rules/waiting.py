"""A session has waited too long on a person."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sessions_app.alerts.writer import NEWS, AlertWriter, SessionStep, Step
from sessions_app.models import AlertKind, AlertRules, Session
from sessions_app.writing.changes import Changes
from ullage.meter_text import duration, state_sentence


def check(changes: Changes, alerts: AlertWriter) -> None:
    """Forgets a wait that is over, so that `due` can pass over all those that have alerted."""
    for session in changes.sessions:
        if (mark := session.alarms.get(AlertKind.WAITING)) and mark != _mark(session):
            alerts.rearm(session, AlertKind.WAITING)


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if not (longest := max(one.waiting_seconds or 0 for one in rules.everyones)):
        return
    earliest = now - timedelta(seconds=longest) - NEWS
    waiting = Session.objects.filter(state="waiting", archived_at=None, updated_at__gt=earliest)
    for session in waiting.exclude(alarms__has_key=AlertKind.WAITING).iterator():
        if _is_overdue(session, rules, now):
            yield SessionStep(session.pk, _judge)


def _judge(session: Session, alerts: AlertWriter) -> None:
    if AlertKind.WAITING not in session.alarms and _is_overdue(session, alerts.rules, alerts.now):
        meter, seconds = session.meter, (alerts.now - _since(session)).total_seconds()
        why = state_sentence(meter.state, meter.reason, meter.tool)
        text = f"For {duration(seconds)}. {why}".strip()
        alerts.sound(session, AlertKind.WAITING, "is waiting on you", text, _mark(session))


def _is_overdue(session: Session, rules: AlertRules, now: datetime) -> bool:
    seconds = rules.of(session.user_id).waiting_seconds
    if session.state != "waiting" or session.archived_at or not seconds:
        return False
    patience = timedelta(seconds=seconds)
    return now - _since(session) >= patience and session.updated_at > now - patience - NEWS


def _since(session: Session) -> datetime:
    return session.meter.waiting_since or session.updated_at


def _mark(session: Session) -> int:
    return int(_since(session).timestamp() * 1000)
