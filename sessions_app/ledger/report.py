"""The usage report. It adds up `own` only, so nothing inherited or nested counts twice."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import Q, Sum

from sessions_app.core.ledger import Counts, dollars
from sessions_app.ledger.tallies import SPLIT, SUMMED, Tallies
from sessions_app.models import Tally

GroupBy = Literal["day", "model", "provider", "project", "agent", "user"]


@dataclass(slots=True)
class Line:
    counts: Counts = field(default_factory=Counts)
    unattributed: Counts = field(default_factory=Counts)
    lower_bound: bool = False
    costs: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    unpriced_models: set[str] = field(default_factory=set)

    def add(self, kind: str, model: str, currency: str, counts: Counts, money: int) -> None:
        self.counts += counts
        self.lower_bound |= kind.startswith("partial")
        if currency:
            self.costs[currency] += dollars(money)
        if kind.endswith("unpriced"):
            self.unpriced_models.add(model or "unknown")
        elif kind == "unattributed":
            self.unattributed += counts


class UsageReport:
    """Whole days come from the tallies, and only a part-day at either end from the rows."""

    def __init__(
        self,
        viewer: User,
        group_by: GroupBy,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> None:
        self.total = Line()
        self._lines: defaultdict[object, Line] = defaultdict(Line)
        self._column = "user_id" if group_by == "user" else group_by
        self._visible = Q() if viewer.is_staff else Q(user=viewer)

        first, end = since and _midnight(since, later=True), until and _midnight(until)
        if since and until and first and end and first > end:
            self._add_rows(since, until)
            return
        days = (Q(day__gte=first.date()) if first else Q()) & (
            Q(day__lt=end.date()) if end else Q()
        )
        self._add_days(days)
        if since and first:
            self._add_rows(since, first)
        if until and end:
            self._add_rows(end, until)

    @property
    def lines(self) -> list[tuple[str, Line]]:
        names = User.objects.in_bulk(self._lines) if self._column == "user_id" else {}
        return sorted((str(names.get(key, key)), line) for key, line in self._lines.items())

    def _add_days(self, days: Q) -> None:
        columns = dict.fromkeys([self._column, "kind", "model", "currency"])
        sums = {f"sum_{name}": Sum(name) for name in SUMMED}
        for row in Tally.objects.filter(self._visible, days).values(*columns).annotate(**sums):
            *counts, coarse, fine = (int(row[name]) for name in sums)
            self._add(row, (*counts, coarse * SPLIT + fine))

    def _add_rows(self, start: datetime, end: datetime) -> None:
        if start < end:
            tallies = Tallies.recounted(self._visible & Q(at__gte=start, at__lt=end))
            for cell, figures in tallies.filled():
                self._add(cell._asdict(), figures)

    def _add(self, cell: dict[str, str], figures: tuple[int, ...]) -> None:
        if any(figures):
            counts = Counts(*figures[:-1])
            for line in (self._lines[cell[self._column]], self.total):
                line.add(cell["kind"], cell["model"], cell["currency"], counts, figures[-1])


def _midnight(moment: datetime, *, later: bool = False) -> datetime:
    start = datetime.combine(moment.astimezone(UTC).date(), time(), UTC)
    return start + timedelta(days=1) if later and start < moment else start
