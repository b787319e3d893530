"""The figures for a session's limit disagree."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from sessions_app.alerts.basis import Basis
from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.disputes import explain
from sessions_app.core.ladder import Dispute, Origin
from sessions_app.core.meter import Meter
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import AlertKind, Session
from sessions_app.writing.changes import Changes

MOST_CORRECTIONS = 3
"""Of one dispute, so that a figure that keeps changing makes no storm."""

_AGAINST: dict[Dispute, Origin] = {
    "agent_above_served": "served",
    "agent_below_served": "served",
    "agent_above_advertised": "advertised",
}


@dataclass(frozen=True, slots=True)
class _Told:
    basis: Basis
    claims: tuple[str, ...]
    """What each alert of this dispute has said."""


_TOLD = TypeAdapter(_Told)


def check(changes: Changes, alerts: AlertWriter) -> None:
    for session in changes.sessions:
        if AlertKind.DISPUTED in session.alarms:
            _follow(session, alerts)
        if AlertKind.DISPUTED not in session.alarms and _is_worth_telling(session, alerts):
            _tell(session, alerts, ())


def _follow(session: Session, alerts: AlertWriter) -> None:
    meter, mark = session.meter, session.alarms[AlertKind.DISPUTED]
    if not isinstance(mark, dict):  # An earlier release kept no figures.
        if meter.limit.disputed:
            alerts.note(session, AlertKind.DISPUTED, _mark(meter, ()))
        elif _is_settled(meter):
            alerts.rearm(session, AlertKind.DISPUTED)
        return
    told = _TOLD.validate_python(mark)
    if told.basis.is_missing(meter):
        return
    if not meter.limit.disputed:
        alerts.rearm(session, AlertKind.DISPUTED)
    elif _is_worth_telling(session, alerts) and _corrects(meter, told):
        _tell(session, alerts, told.claims)
    elif _is_settled(meter) and (basis := _claim(meter)[1]) != told.basis:
        moved = _TOLD.dump_python(_Told(basis, told.claims), mode="json")
        alerts.note(session, AlertKind.DISPUTED, moved)


def _is_worth_telling(session: Session, alerts: AlertWriter) -> bool:
    meter = session.meter
    if not (
        meter.limit.disputed and alerts.rules.of(session.user_id).disputed and _is_settled(meter)
    ):
        return False
    return alerts.is_news(session, meter, meter.read_at or session.updated_at)


def _is_settled(meter: Meter) -> bool:
    """A model's window is chosen as it loads. Until then, only its ceiling is certain."""
    facts = meter.facts
    past_ceiling = bool(facts.advertised and (meter.used or 0) > facts.advertised)
    return not facts.pending and (not facts.upper_bound or past_ceiling)


def _corrects(meter: Meter, told: _Told) -> bool:
    return _claim(meter)[0] not in told.claims and len(told.claims) <= MOST_CORRECTIONS


def _claim(meter: Meter) -> tuple[str, Basis]:
    """The dispute that the alert leads with, and the figure that it holds to be true."""
    limit = meter.limit
    dispute = limit.disputes[0]
    rung = _AGAINST.get(dispute, limit.origin)
    other = "agent" if dispute in _AGAINST else limit.contested or rung
    # An overfull context comes to disprove its limit as it grows, which is the same news.
    name = "overfull" if dispute == "disproved" else dispute
    return f"{name} {limit.candidates[rung]}", Basis.of(meter, rung, other)


def _mark(meter: Meter, earlier: tuple[str, ...]) -> object:
    claim, basis = _claim(meter)
    return _TOLD.dump_python(_Told(basis, (*earlier, claim)), mode="json")


def _tell(session: Session, alerts: AlertWriter, earlier: tuple[str, ...]) -> None:
    meter = session.meter
    sentences = explain(meter.limit, meter.used, conduct_of(session))
    if earlier:
        sentences.insert(0, "The figures have changed since the last alert.")
    what = "has a disputed limit"
    alerts.sound(session, AlertKind.DISPUTED, what, " ".join(sentences), _mark(meter, earlier))
