"""The usage report. It adds up `own` only, so nothing inherited or nested counts twice."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.expressions import Combinable
from django.db.models.functions import TruncDate

from sessions_app.core.ledger import Counts, dollars
from sessions_app.ledger.family import SUMS, Subagents
from sessions_app.models import Charge, Claim, Request, Session, Turn

GroupBy = Literal["day", "model", "provider", "project", "agent", "user"]

_KEYS: dict[GroupBy, Combinable] = {
    "day": TruncDate("at", tzinfo=UTC),
    "model": F("model"),
    "provider": F("provider"),
    "project": F("session__project"),
    "agent": F("session__agent"),
    "user": F("session__user__username"),
}
# Summed in two halves, since the whole could overflow the database's integers.
_HALF = 10**6


@dataclass(slots=True)
class Line:
    counts: Counts = field(default_factory=Counts)
    unattributed: Counts = field(default_factory=Counts)
    lower_bound: bool = False
    costs: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    unpriced_models: set[str] = field(default_factory=set)


class UsageReport:
    def __init__(
        self,
        sessions: QuerySet[Session],
        group_by: GroupBy,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> None:
        self.total = Line()
        self._lines: defaultdict[str, Line] = defaultdict(Line)
        self._sessions = sessions
        self._key = _KEYS[group_by]
        self._wanted = Q(session__in=sessions)
        self._wanted &= Q(at__gte=since) if since else Q()
        self._wanted &= Q(at__lt=until) if until else Q()
        self._add_requests()
        self._add_turns()
        self._add_claims()
        self._add_reported_costs()

    @property
    def lines(self) -> list[tuple[str, Line]]:
        return sorted(self._lines.items())

    def _lines_for(self, key: object) -> tuple[Line, Line]:
        return self._lines[str(key)], self.total

    def _grouped(self, rows: QuerySet[Any], *more: str, **sums: Any) -> list[dict[str, Any]]:
        groups = rows.filter(self._wanted).values(*more, group=self._key)
        return list(groups.annotate(**SUMS, **sums))

    def _add_requests(self) -> None:
        halves = {"high": Sum(F("cost") / _HALF), "low": Sum(F("cost") % _HALF)}
        unpriced = Count("pk", filter=Q(cost=None))
        for row in self._grouped(Request.objects.all(), "model", unpriced=unpriced, **halves):
            for line in self._lines_for(row["group"]):
                line.counts += _counts(row)
                if row["high"] is not None:
                    line.costs["USD"] += dollars(int(row["high"]) * _HALF + int(row["low"]))
                if row["unpriced"]:
                    line.unpriced_models.add(row["model"] or "unknown")

    def _add_turns(self) -> None:
        without_rows = Turn.objects.filter(session__requests=None)
        for row in self._grouped(without_rows, "lower_bound"):
            for line in self._lines_for(row["group"]):
                line.counts += _counts(row)
                line.lower_bound |= row["lower_bound"]

    def _add_claims(self) -> None:
        for row in self._grouped(Claim.objects.exclude(input=0, output=0)):
            for line in self._lines_for(row["group"]):
                line.counts += _counts(row)
                line.unattributed += _counts(row)

    def _add_reported_costs(self) -> None:
        charges = Charge.objects.filter(self._wanted)
        heads = _heads(self._sessions.filter(pk__in=charges.values("session")))
        subagents = Subagents(heads)
        counted = {
            reporter.pk
            for head in heads
            if all(member.totals.estimated is None for member in (head, *subagents.below(head)))
            for reporter in subagents.reporters(head)
        }
        columns = charges.values_list("session", self._key, "currency", "amount")
        for session_id, key, currency, amount in columns.iterator():
            if session_id in counted:
                for line in self._lines_for(key):
                    line.costs[currency] += Decimal(amount)


def _counts(row: dict[str, int]) -> Counts:
    return Counts(*(row[name] for name in SUMS))


def _heads(sessions: QuerySet[Session]) -> list[Session]:
    """The top of each one's family."""
    heads: dict[int, Session] = {}
    level = list(sessions)
    while level:
        heads |= {session.pk: session for session in level if session.parent_id is None}
        above = {session.parent_id for session in level if session.parent_id}
        level = list(Session.objects.in_bulk(above).values())
    return list(heads.values())
