"""A context is nearly full, or its agent is about to compact it."""

from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.growth import alternates
from sessions_app.core.meter import Meter
from sessions_app.models import AlertKind
from sessions_app.writing.changes import Changes, MeterStep
from ullage.meter_text import is_too_wide, percent_of, rough, turns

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
        what, text = _words(meter, meter.used, window)
        alerts.sound(session, AlertKind.FILL, what, text, meter.compactions, meter)


def _words(meter: Meter, used: int, full_at: int) -> tuple[str, str]:
    limit, left, percent = meter.limit, meter.turns_left, percent_of(used, full_at)
    helps = left and not is_too_wide(left.low, left.high)
    outlook = f", with {turns(left.low, left.high)} left" if left and helps else ""
    if full_at == limit.tokens:
        return f"is {percent}% full", f"{used:,} of the {full_at:,} tokens{outlook}."
    # The meter's percent is of the limit, so a second percent would seem to contradict it.
    what = f"is {rough(full_at - used)} tokens from compacting"
    share = (
        f" of {limit.tokens:,} tokens ({percent_of(used, limit.tokens)}%)"
        if limit.tokens
        else " tokens"
    )
    text = f"{used:,}{share}{outlook}. The agent compacts at about {full_at:,}."
    return what if used < full_at else "is about to compact", text
