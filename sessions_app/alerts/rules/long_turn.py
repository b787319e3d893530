"""A turn has ended that was long enough for its owner to have turned to something else."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sessions_app.alerts.writer import NEWS, AlertWriter, SessionStep, Step
from sessions_app.core.meter import Meter
from sessions_app.core.ordering import CLOCK_TOLERANCE
from sessions_app.models import AlertKind, AlertRules, Session
from sessions_app.writing.changes import Changes
from ullage.meter_text import duration

JUDGED = "turn end"
"""In `alarms`, the end that was last weighed, so that a rule lowered later does not tell of it."""
HELD = "long turn"
"""In `alarms`, a turn whose end is known and whose outcome is not: its start and its end."""
OUTCOME_WAIT = timedelta(seconds=2)
"""One source may see that a turn is over before another says that it was cancelled."""
NEWS_IN_RECORDS = timedelta(minutes=2)
"""A watcher reads an end within seconds, so an older one is being imported."""


def check(changes: Changes, alerts: AlertWriter) -> None:
    for session, meter, _ in changes.steps:
        began, ended = meter.turn_began_at, meter.turn_ended_at
        if began and ended and not session.parent_id and _is_news(session, ended, alerts.now):
            _weigh(session, began.timestamp(), ended.timestamp(), alerts)
        if HELD in session.alarms and (meter.outcome or meter.turn or meter.closed):
            _tell(session, meter, alerts)


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    held = Session.objects.filter(updated_at__gt=now - NEWS, alarms__has_key=HELD)
    for pk, alarms in held.values_list("pk", "alarms"):
        if _has_waited(alarms[HELD][1], now):
            yield SessionStep(pk, _judge)


def _judge(session: Session, alerts: AlertWriter) -> None:
    if HELD in session.alarms and _has_waited(session.alarms[HELD][1], alerts.now):
        _tell(session, session.meter, alerts)


def _has_waited(ended: float, now: datetime) -> bool:
    return abs(now.timestamp() - ended) >= OUTCOME_WAIT.total_seconds()


def _is_news(session: Session, ended: datetime, now: datetime) -> bool:
    return not session.archived_at and now - NEWS < ended <= now + CLOCK_TOLERANCE


def _weigh(session: Session, began: float, ended: float, alerts: AlertWriter) -> None:
    if session.alarms.get(JUDGED) == ended:
        return
    alerts.note(session, JUDGED, ended)
    now, least = alerts.now.timestamp(), alerts.rules.of(session.user_id).long_turn_seconds
    is_imported = not session.heard_directly and now - ended > NEWS_IN_RECORDS.total_seconds()
    # Every source's account of a turn begins before the end that was told.
    was_told = began < session.alarms.get(AlertKind.FINISHED, 0) <= now
    if least and ended - began >= least and not (is_imported or was_told):
        alerts.note(session, AlertKind.FINISHED, ended)
        alerts.note(session, HELD, [began, ended])


def _tell(session: Session, meter: Meter, alerts: AlertWriter) -> None:
    began, ended = session.alarms[HELD]
    alerts.rearm(session, HELD)
    if meter.outcome == "cancelled":
        return
    length = duration(ended - began)
    if meter.outcome == "failed":
        what, text = "has failed", f"Its turn ended in an error after {length}."
    else:
        what, text = "has finished", f"Its turn took {length}."
    alerts.sound(session, AlertKind.FINISHED, what, text, ended, meter)
