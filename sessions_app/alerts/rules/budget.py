"""A session has spent its budget."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils.text import capfirst

from sessions_app.alerts.writer import NEWS, AlertWriter, SessionStep, Step
from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.models import AlertKind, AlertRules, Budget, Session
from sessions_app.models.sessions import RECENT

READ_AT_ONCE = 500


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if not any(one.budget for one in rules.everyones):
        return
    has_subagents = Exists(Session.objects.filter(parent=OuterRef("pk")))
    capped = Session.objects.filter(
        Q(updated_at__gt=now - NEWS) | Q(has_subagents),
        # With a join, SQLite would start from the sessions, of which few have a budget.
        pk__in=Budget.objects.values("session"),
        archived_at=None,
        updated_at__gt=now - RECENT,
    )
    ids = list(capped.exclude(alarms__has_key=AlertKind.BUDGET).values_list("pk", flat=True))
    for start in range(0, len(ids), READ_AT_ONCE):
        sessions = _with_budgets(ids[start : start + READ_AT_ONCE])
        subagents = Subagents(sessions)
        for session in sessions:
            if rules.of(session.user_id).budget and _reason(session, subagents, now):
                yield SessionStep(session.pk, _judge)


def _judge(session: Session, alerts: AlertWriter) -> None:
    is_wanted = alerts.rules.of(session.user_id).budget
    if not is_wanted or AlertKind.BUDGET in session.alarms or session.archived_at:
        return
    # Read apart from the writer's own copy, which would go on holding this budget.
    (stored,) = _with_budgets([session.pk])
    if reason := _reason(stored, Subagents([stored]), alerts.now):
        alerts.sound(session, AlertKind.BUDGET, "has spent its budget", f"{capfirst(reason)}.")


def _with_budgets(ids: list[int]) -> list[Session]:
    return list(Session.objects.filter(pk__in=ids).select_related("budget"))


def _reason(session: Session, subagents: Subagents, now: datetime) -> str | None:
    heard_at = max(member.updated_at for member in (session, *subagents.below(session)))
    standing = budgets.standing(session, subagents) if heard_at > now - NEWS else None
    return standing.reason if standing else None
