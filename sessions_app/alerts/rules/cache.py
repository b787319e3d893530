"""A resting session's cache is about to expire, and rebuilding it would be costly."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sessions_app.alerts.writer import AlertWriter, SessionStep, Step
from sessions_app.core.ledger import dollars, pico
from sessions_app.models import AlertKind, AlertRules, Session
from ullage.meter_text import duration, money

LONGEST_NOTICE = timedelta(minutes=5)
NOTICE = 0.2
"""Of the entry's life: a minute, of five."""


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if not (costs := [one.cold_cost for one in rules.everyones if one.cold_cost is not None]):
        return
    expiring = Session.objects.recent().filter(warm_until__range=(now, now + LONGEST_NOTICE))
    for session in expiring.filter(cold_cost__gte=pico(min(costs))).iterator():
        if _seconds_left(session, rules, now):
            yield SessionStep(session.pk, _judge)


def _judge(session: Session, alerts: AlertWriter) -> None:
    if left := _seconds_left(session, alerts.rules, alerts.now):
        cold, warm = (money(dollars(n or 0), "USD") for n in (session.cold_cost, session.warm_cost))
        text = f"In {duration(left)}. After that, resuming costs about {cold} instead of {warm}."
        alerts.sound(session, AlertKind.CACHE, "is about to lose its cache", text, _mark(session))


def _seconds_left(session: Session, rules: AlertRules, now: datetime) -> float | None:
    """None unless the alert is due."""
    if not (session.rests_on_cache and session.warm_until) or session.archived_at:
        return None
    least = rules.of(session.user_id).cold_cost
    if least is None or (session.cold_cost or 0) < pico(least):
        return None
    left = (session.warm_until - now).total_seconds()
    notice = min((session.cache_life or 0) * NOTICE, LONGEST_NOTICE.total_seconds())
    is_new = session.alarms.get(AlertKind.CACHE) != _mark(session)
    return left if is_new and 0 < left <= notice else None


def _mark(session: Session) -> float | None:
    return session.warm_until.timestamp() if session.warm_until else None
