"""A prompt was refused for its size, or history is being cut. Once for each run of them."""

from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.overflow_words import sentences
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import AlertKind
from sessions_app.writing.changes import Changes


def check(changes: Changes, alerts: AlertWriter) -> None:
    # An agent may be refused, compact and go on within one transaction.
    steps = [(step.session, step.meter) for step in changes.steps if step.meter.overflow]
    for session, meter in [*steps, *((one, one.meter) for one in changes.sessions)]:
        if not (overflow := meter.overflow) or not alerts.rules.of(session.user_id).overflow:
            continue
        told = session.alarms.get(AlertKind.OVERFLOW, 0)
        if overflow.since.timestamp() > told and alerts.is_news(session, meter, overflow.at):
            what = "is losing history" if overflow.truncated else "sent more than its model takes"
            text, mark = sentences(meter, overflow, conduct_of(session)), overflow.since.timestamp()
            alerts.sound(session, AlertKind.OVERFLOW, what, text, mark, meter)
