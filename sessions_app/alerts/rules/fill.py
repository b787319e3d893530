"""A context is nearly full, or its agent is about to compact it."""

import math
from dataclasses import dataclass

from pydantic import TypeAdapter

from sessions_app.alerts.basis import Basis
from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.growth import alternates
from sessions_app.core.meter import Meter
from sessions_app.models import AlertKind, Session
from sessions_app.writing.changes import Changes, MeterStep
from ullage.meter_text import is_too_wide, percent_of, rough, turns

REARM_POINTS = 15
"""With no compaction, the fill must be this far below the rule, so that wavering alerts once."""


@dataclass(frozen=True, slots=True)
class _Told:
    """What the last alert said."""

    used: int
    window: int
    compactions: int
    basis: Basis


_TOLD = TypeAdapter(_Told)


def check(changes: Changes, alerts: AlertWriter) -> None:
    for step in changes.steps:
        _judge(step, alerts)
    # A correction lowers the limit with no event.
    for session in changes.sessions:
        meter = session.meter
        _judge(MeterStep(session, meter, meter.read_at or session.updated_at), alerts)


def _judge(step: MeterStep, alerts: AlertWriter) -> None:
    session, meter, at = step
    threshold, window, used = (
        alerts.rules.of(session.user_id).fill_percent,
        meter.limit.full_at,
        meter.used,
    )
    if used is None:
        return
    told = _last_told(session, meter, threshold)
    if not (threshold and window and percent_of(used, window) >= threshold):
        if told and _has_room_again(meter, used, told, threshold):
            alerts.rearm(session, AlertKind.FILL)
    elif meter.facts.pending:
        pass  # The limit is a guess that is about to be corrected.
    elif told and not _is_outgrown(told, window, threshold):
        if not isinstance(session.alarms[AlertKind.FILL], dict) or told.basis.was_switched(meter):
            alerts.note(session, AlertKind.FILL, _mark(meter, used, window, told.compactions))
    elif alerts.is_news(session, meter, at):
        what, text = _words(meter, used, window)
        mark = _mark(meter, used, window, meter.compactions)
        alerts.sound(session, AlertKind.FILL, what, text, mark, meter)


def _last_told(session: Session, meter: Meter, threshold: int | None) -> _Told | None:
    mark = session.alarms.get(AlertKind.FILL)
    if not isinstance(mark, int):
        return None if mark is None else _TOLD.validate_python(mark)
    # An earlier release kept only the count of compactions, so it is taken as told at the rule.
    window = meter.limit.full_at or 1
    used = math.ceil(window * (threshold or 100) / 100)
    return _Told(used, window, mark, Basis.of(meter, meter.limit.origin))


def _has_room_again(meter: Meter, used: int, told: _Told, rule: int | None) -> bool:
    """Neither a limit that has gone missing nor a rule that was raised makes room."""
    window = meter.limit.full_at
    if not window or meter.facts.pending or told.basis.is_missing(meter):
        window = told.window
    crossed = min(rule or 100, percent_of(told.used, told.window))
    percent = percent_of(used, window)
    if meter.compactions != told.compactions:
        return percent < crossed
    return percent < crossed - REARM_POINTS and not alternates(meter.trend)


def _is_outgrown(told: _Told, window: int, threshold: int) -> bool:
    """The rule or the window has since been raised, past the fill that was told."""
    return (
        percent_of(told.used, told.window) < threshold
        or percent_of(told.used, window) < threshold - REARM_POINTS
    )


def _mark(meter: Meter, used: int, window: int, compactions: int) -> object:
    told = _Told(used, window, compactions, Basis.of(meter, meter.limit.origin))
    return _TOLD.dump_python(told, mode="json")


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
