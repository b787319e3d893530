"""The usage report. It adds up `own` only, so nothing inherited or nested counts twice."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from operator import itemgetter
from typing import Any, Literal

from django.contrib.auth.models import User
from django.db.models import Max, Min, Q, QuerySet, Sum

from sessions_app.core.ledger import Counts, dollars
from sessions_app.db.folding import fold
from sessions_app.ledger.days import day_number
from sessions_app.ledger.tallies import QUARTER, SUMMED, Tallies, rejoined
from sessions_app.models import Membership, Tally
from sessions_app.models.viewer import TotalsOnly, Viewer, as_viewer, server_midnight, server_zone

GroupBy = Literal["day", "model", "provider", "project", "agent", "user", "team"]
LABELS: tuple[GroupBy, ...] = ("model", "provider", "project", "agent", "user", "team")
PRIVATE_LABELS = ("provider", "project")
"""No part of the totals that `ULLAGE_STAFF_SEES=totals` leaves."""
_COLUMNS = {"user": "user_id", "team": "user_id"}
Summed = tuple[Mapping[str, Any], tuple[int, ...]]
"""Labels, and the figures of a tally."""


@dataclass(slots=True)
class Line:
    counts: Counts = field(default_factory=Counts)
    unattributed: Counts = field(default_factory=Counts)
    lower_bound: bool = False
    costs: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    unpriced_models: set[str] = field(default_factory=set)
    has_unpriced: bool = False
    """Also for unattributed tokens that name no model."""

    @property
    def cost_is_partial(self) -> bool:
        return self.has_unpriced or self.lower_bound

    @property
    def cache_hit_rate(self) -> float | None:
        """The share of input that was read from the cache."""
        return min(self.counts.cache_read / self.counts.input, 1) if self.counts.input else None

    def absorb(self, other: "Line") -> None:
        self.counts += other.counts
        self.unattributed += other.unattributed
        self.lower_bound |= other.lower_bound
        self.has_unpriced |= other.has_unpriced
        self.unpriced_models |= other.unpriced_models
        for currency, amount in other.costs.items():
            self.costs[currency] += amount

    def add(self, kind: str, model: str, currency: str, counts: Counts, money: int) -> None:
        self.counts += counts
        self.lower_bound |= kind.startswith("partial")
        if currency:
            self.costs[currency] += dollars(money)
        if "unattributed" in kind:
            self.unattributed += counts
        if kind.endswith("unpriced") or not (currency or kind.endswith("billed")):
            self.has_unpriced = True
            if model or "unattributed" not in kind:
                self.unpriced_models.add(model or "unknown")


class Slice:
    """The usage that a viewer may see, in a period, under some labels."""

    def __init__(
        self,
        viewer: Viewer,
        since: datetime | None = None,
        until: datetime | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """`labels` may name any grouping but the day."""
        self._since, self._until = since, until
        self.viewer, self._labels = as_viewer(viewer), labels or {}
        self.only_totals = self.viewer.gets_only_totals(self._labels.get("user"))
        self._wanted = Q()
        for name, value in self._labels.items():
            if name == "provider":
                self._wanted &= Q(provider__folded=fold(value))
            elif name == "team":
                self._wanted &= self.viewer.of_team(value)
            else:
                self._wanted &= Q(("user__username" if name == "user" else name, value))

    @property
    def rows(self) -> Q:
        """For the ledger's own tables, so only what the viewer sees in full."""
        bounds = {"at__gte": self._since, "at__lt": self._until}
        period = Q(**{name: at for name, at in bounds.items() if at})
        return self.viewer.visible & self._wanted & period

    def sums(self, groupings: Iterable[GroupBy], zone: tzinfo = UTC) -> Iterator[Summed]:
        """Whole quarter-hours come from the tallies, and only the rest at either end from rows."""
        columns = [_COLUMNS.get(name, name) for name in groupings]
        if self.only_totals:
            self._refuse_detail(columns, zone)
        first = math.ceil(self._since.timestamp() / QUARTER) if self._since else 0
        end = int(self._until.timestamp() // QUARTER) if self._until else 2**31 - 1
        bounded = Q(quarter__gte=first, quarter__lt=end) if self._since or self._until else Q()
        tallies = Tally.objects.filter(self.viewer.counted, self._wanted, bounded)
        yield from _tallied(tallies, columns, zone)
        for edge in self._edges(first, end):
            for cell, figures in Tallies.recounted(self.rows & edge).filled():
                day = datetime.fromtimestamp(cell.quarter * QUARTER, zone).date()
                yield {**cell._asdict(), "day": day}, figures

    def _refuse_detail(self, columns: list[str], zone: tzinfo) -> None:
        fixed, own = server_zone(), "For your own usage in full, choose yourself as the user."
        if private := [name for name in PRIVATE_LABELS if name in (*columns, *self._labels)]:
            raise TotalsOnly(f"Other people's usage is not shown by {private[0]}. {own}")
        bounds = (at.astimezone(UTC) for at in (self._since, self._until) if at)
        if any(at != server_midnight(at) for at in bounds) or (
            "day" in columns and str(zone) != fixed.key
        ):
            raise TotalsOnly(f"Other people's usage is shown by whole days in {fixed}. {own}")

    def _edges(self, first: int, end: int) -> Iterator[Q]:
        if first > end:
            yield Q()
            return
        if self._since and self._since.timestamp() % QUARTER:
            yield Q(at__lt=datetime.fromtimestamp(first * QUARTER, UTC))
        if self._until and self._until.timestamp() % QUARTER:
            yield Q(at__gte=datetime.fromtimestamp(end * QUARTER, UTC))


def _tallied(tallies: QuerySet[Tally], columns: list[str], zone: tzinfo) -> Iterator[Summed]:
    names = dict.fromkeys(
        [*(name for name in columns if name != "day"), "kind", "model", "currency"]
    )
    days = {}
    if "day" in columns:
        first, last = (tallies.aggregate(n=end("quarter", default=0))["n"] for end in (Min, Max))
        days["local_day"] = day_number("quarter", first, last, zone)
    sums = {f"sum_{name}": Sum(name) for name in SUMMED}
    for row in tallies.values(*names, **days).annotate(**sums):
        *counts, coarse, fine = (int(row[name]) for name in sums)
        day = date(1970, 1, 1) + timedelta(days=row.get("local_day", 0))
        yield {**row, "day": day}, (*counts, rejoined(coarse, fine))


class Breakdown:
    """One slice, added up in several ways at once."""

    def __init__(self, usage: Slice, groupings: Sequence[GroupBy], zone: tzinfo = UTC) -> None:
        self.total, self._viewer = Line(), usage.viewer
        self._lines: dict[str, defaultdict[Any, Line]] = {g: defaultdict(Line) for g in groupings}
        self.cells = [pair for pair in usage.sums(groupings, zone) if any(pair[1])]
        for cell, figures in self.cells:
            counts = Counts(*figures[:-1])
            keyed = (lines[cell[_COLUMNS.get(g, g)]] for g, lines in self._lines.items())
            for line in (self.total, *keyed):
                line.add(cell["kind"], cell["model"], cell["currency"], counts, figures[-1])

    def by(self, grouping: GroupBy) -> list[tuple[str, Line]]:
        lines = self._lines[grouping]
        if grouping == "provider":
            lines = _ignoring_case(lines)
        elif grouping == "team":
            lines = _by_team(lines, self._viewer)
        names = User.objects.in_bulk(lines) if grouping == "user" else {}
        return sorted(
            ((str(names.get(key, key)), line) for key, line in lines.items()), key=itemgetter(0)
        )


def _by_team(by_user: Mapping[int, Line], viewer: Viewer) -> defaultdict[str, Line]:
    """Someone who is in two teams counts in both."""
    teams: defaultdict[int, list[str]] = defaultdict(list)
    listed = Membership.objects.filter(team__in=viewer.teams)
    for user_id, name in listed.values_list("user", "team__name"):
        teams[user_id].append(name)
    joined: defaultdict[str, Line] = defaultdict(Line)
    for user_id, line in by_user.items():
        for name in teams[user_id] or [""]:
            joined[name].absorb(line)
    return joined


def _ignoring_case(lines: Mapping[str, Line]) -> defaultdict[str, Line]:
    """Each under one of its spellings, in lower case if there is one."""
    spellings = {fold(name): name for name in sorted(lines)}
    joined: defaultdict[str, Line] = defaultdict(Line)
    for name, line in lines.items():
        joined[spellings[fold(name)]].absorb(line)
    return joined


class UsageReport(Breakdown):
    def __init__(
        self,
        viewer: Viewer,
        group_by: GroupBy,
        since: datetime | None = None,
        until: datetime | None = None,
        zone: tzinfo = UTC,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(Slice(viewer, since, until, labels), [group_by], zone)
        self.lines = self.by(group_by)
