"""What the board tells a user of their machines that cannot report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from sessions_app.db.prepared import prepared
from sessions_app.models import PeriodBudget, Scope, Token, Watcher
from sessions_app.models.sessions import RECENT
from sessions_app.pages.base import Fragment

MISSED_FOR = timedelta(days=7)
MOST_SHOWN = 3
"""Of each kind, newest first."""


@dataclass(frozen=True, slots=True)
class Troubles:
    watchers: list[Watcher]
    tokens: list[Token]

    @classmethod
    def of(cls, user_id: int | None) -> "Troubles":
        if user_id is None:
            return cls([], [])
        now = timezone.now()
        return cls(_missing(user_id, now - MISSED_FOR), _refused(user_id, now - RECENT))

    def fragment(self, spent: Sequence[PeriodBudget] = ()) -> Fragment:
        context = {"troubles": self, "spent_budgets": spent}
        return Fragment(render_to_string("board/_troubles.html", context))


@prepared
def _missing(user_id: int, since: datetime) -> QuerySet[Watcher]:
    # One whose token was revoked is either retired, or shown as refused.
    watchers = Watcher.objects.filter(
        user=user_id, missing=True, heard_at__gt=since, token__revoked_at=None
    )
    return watchers.order_by("-heard_at", "pk")[:MOST_SHOWN]


@prepared
def _refused(user_id: int, since: datetime) -> QuerySet[Token]:
    tokens = Token.objects.filter(user=user_id, refused_at__gt=since, refusal_dismissed=False)
    # One that was copied wrongly is no trouble once it has got through.
    tokens = tokens.exclude(
        revoked_at=None, scope__in=[Scope.INGEST, Scope.ADMIN], last_event_at__isnull=False
    )
    return tokens.order_by("-pk")[:MOST_SHOWN]
