"""A session has spent its budget."""

from collections.abc import Iterator
from datetime import datetime

from django.utils.text import capfirst

from sessions_app.alerts.writer import NEWS, Step, alert_on
from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.models import AlertKind, AlertRules, Session
from sessions_app.models.sessions import RECENT


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if not rules.budget:
        return
    capped = Session.objects.filter(
        budget__isnull=False, archived_at=None, updated_at__gt=now - RECENT
    )
    sessions = [s for s in capped.select_related("budget") if AlertKind.BUDGET not in s.alarms]
    subagents = Subagents(sessions)
    for session in sessions:
        standing = budgets.standing(session, subagents)
        heard_at = max(member.updated_at for member in (session, *subagents.below(session)))
        if standing and standing.reason and heard_at > now - NEWS:
            text = f"{capfirst(standing.reason)}."
            yield alert_on(session.pk, AlertKind.BUDGET, "has spent its budget", text)
