"""A context is nearly full."""

from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.growth import alternates
from sessions_app.models import AlertKind
from sessions_app.writing.changes import Changes, MeterStep
from ullage.meter_text import percent_of, turns

REARM_POINTS = 15
"""With no compaction, the fill must be this far below the rule, so that wavering alerts once."""


def check(changes: Changes, alerts: AlertWriter) -> None:
    for step in changes.steps:
        _judge(step, alerts)
    # A correction lowers the limit with no event.
    for session in changes.sessions:
        meter = session.meter
        _judge(MeterStep(session, meter, meter.read_at or session.updated_at), alerts)


def _judge(step: MeterStep, alerts: AlertWriter) -> None:
    session, meter, at = step
    limit = meter.limit
    threshold, window = alerts.rules.fill_percent, limit.full_at
    if not (threshold and window and meter.used is not None):
        return
    percent = percent_of(meter.used, window)
    if percent < threshold:
        if AlertKind.FILL in session.alarms and (
            session.alarms[AlertKind.FILL] != meter.compactions
            or (percent < threshold - REARM_POINTS and not alternates(meter.trend))
        ):
            alerts.rearm(session, AlertKind.FILL)
    # While a probe is awaited, the limit is a guess that is about to be corrected.
    elif alerts.is_due(session, AlertKind.FILL, meter, at) and not meter.facts.pending:
        whose = "" if window == limit.tokens else " that the agent assumes"
        left = meter.turns_left
        outlook = f", with {turns(left.low, left.high)} left" if left else ""
        text = f"{meter.used:,} of the {window:,} tokens{whose}{outlook}."
        what = f"is {percent}% full"
        alerts.sound(session, AlertKind.FILL, what, text, meter.compactions, meter)
