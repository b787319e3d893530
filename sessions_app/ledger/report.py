"""The usage report. It adds up `own` only, so nothing inherited or nested counts twice."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from operator import itemgetter
from typing import Any, Literal

from django.contrib.auth.models import User
from django.db.models import Max, Min, Q, QuerySet, Sum

from sessions_app.core.blocks import DAY
from sessions_app.core.ledger import Counts, dollars
from sessions_app.db.folding import fold
from sessions_app.db.prepared import prepared
from sessions_app.db.snapshots import snapshot
from sessions_app.ledger.days import day_number
from sessions_app.ledger.rolled_up import cover_of, its_blocks, its_tallies
from sessions_app.ledger.rollups import EVERYONES_SPANS, LONG_SPANS
from sessions_app.ledger.tallies import QUARTER, SUMMED, Tallies, rejoined
from sessions_app.models import Membership, Tally, UsageRollup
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
        self.since, self.until = since, until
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
        return self._rows_between(self.since, self.until)

    def _rows_between(self, since: datetime | None, until: datetime | None) -> Q:
        bounds = {"at__gte": since, "at__lt": until}
        period = Q(**{name: at for name, at in bounds.items() if at})
        return self.viewer.visible & self._wanted & period

    @property
    def quarters(self) -> range:
        """Those that lie wholly in its period."""
        first = math.ceil(self.since.timestamp() / QUARTER) if self.since else 0
        return range(first, int(self.until.timestamp() // QUARTER) if self.until else 2**31 - 1)

    @property
    def is_everyones(self) -> bool:
        return self.viewer.sees_everyone and not self._labels

    def sums(self, groupings: Iterable[GroupBy], zone: tzinfo = UTC) -> Iterator[Summed]:
        """From roll-ups, then from tallies, and only the rest at either end from rows."""
        columns = [_COLUMNS.get(name, name) for name in groupings]
        if self.only_totals:
            self._refuse_detail(columns, zone)
        first, end = self.quarters.start, self.quarters.stop
        yield from self._of_quarters(columns, zone)
        for edge in self._edges(first, end):
            for cell, figures in Tallies.recounted(self._rows_between(*edge)).filled():
                day = datetime.fromtimestamp(cell.quarter * QUARTER, zone).date()
                yield {**cell._asdict(), "day": day}, figures

    def _of_quarters(self, columns: list[str], zone: tzinfo) -> list[Summed]:
        period, chosen = self.quarters, self.viewer.counted & self._wanted
        tallies = Tally.objects.filter(chosen)
        bounded = Q(quarter__gte=period.start, quarter__lt=period.stop)
        named = {_COLUMNS.get(name, name) for name in (*columns, *self._labels)}
        in_detail = bool(self.viewer.counted or named & {"user_id", "project"})
        is_short = min(period.stop, time.time() / QUARTER) - period.start < 2 * DAY
        if is_short or (in_detail and "day" in columns):
            return _added(tallies.filter(bounded), "quarter", columns, zone)
        with snapshot():
            spans = LONG_SPANS if in_detail else EVERYONES_SPANS
            if not (found := cover_of(period, spans, zone if "day" in columns else None)):
                return _added(tallies.filter(bounded), "quarter", columns, zone)
            blocks = UsageRollup.objects.filter(
                its_blocks(found), chosen, user__isnull=not in_detail
            )
            rest = tallies.filter(its_tallies(found))
            return [
                *_added(blocks, "start", columns, zone, found.extent),
                *_added(rest, "quarter", columns, zone, found.extent),
            ]

    def _refuse_detail(self, columns: list[str], zone: tzinfo) -> None:
        fixed, own = server_zone(), "For your own usage in full, choose yourself as the user."
        if private := [name for name in PRIVATE_LABELS if name in (*columns, *self._labels)]:
            raise TotalsOnly(f"Other people's usage is not shown by {private[0]}. {own}")
        bounds = (at.astimezone(UTC) for at in (self.since, self.until) if at)
        if any(at != server_midnight(at) for at in bounds) or (
            "day" in columns and str(zone) != fixed.key
        ):
            raise TotalsOnly(f"Other people's usage is shown by whole days in {fixed}. {own}")

    def _edges(self, first: int, end: int) -> Iterator[tuple[datetime | None, datetime | None]]:
        if first > end:
            yield self.since, self.until
            return
        if self.since and self.since.timestamp() % QUARTER:
            yield self.since, datetime.fromtimestamp(first * QUARTER, UTC)
        if self.until and self.until.timestamp() % QUARTER:
            yield datetime.fromtimestamp(end * QUARTER, UTC), self.until


def _added(
    table: QuerySet[Any],
    time_column: str,
    columns: list[str],
    zone: tzinfo,
    extent: tuple[int, int] | None = None,
) -> list[Summed]:
    names = dict.fromkeys(
        [*(name for name in columns if name != "day"), "kind", "model", "currency"]
    )
    days = {}
    if "day" in columns:
        ends = (table.aggregate(n=end(time_column, default=0))["n"] for end in (Min, Max))
        first, last = extent or ends
        days["local_day"] = day_number(time_column, first, last, zone)
    sums, added = {f"sum_{name}": Sum(name) for name in SUMMED}, list[Summed]()
    for row in table.values(*names, **days).annotate(**sums):
        *counts, coarse, fine = (int(row[name]) for name in sums)
        day = date(1970, 1, 1) + timedelta(days=row.get("local_day", 0))
        added.append(({**row, "day": day}, (*counts, rejoined(coarse, fine))))
    return added


def total_since(user_id: int, midnight: datetime) -> Line:
    """As a `Breakdown`'s total, for a board, which asks at each of its user's requests."""
    line = Line()
    for kind, model, currency, *sums in _sums_since(user_id, int(midnight.timestamp()) // QUARTER):
        counts, money = Counts(*map(int, sums[:-2])), rejoined(*sums[-2:])
        if money or any(counts.values()):
            line.add(kind, model, currency, counts, money)
    return line


@prepared
def _sums_since(user_id: int, quarter: int) -> QuerySet[Tally, tuple[Any, ...]]:
    tallies = Tally.objects.filter(user=user_id, quarter__gte=quarter)
    return tallies.values_list("kind", "model", "currency").annotate(*(Sum(n) for n in SUMMED))


class Breakdown:
    """One slice, added up in several ways at once."""

    def __init__(self, usage: Slice, groupings: Sequence[GroupBy], zone: tzinfo = UTC) -> None:
        self.total, self._viewer = Line(), usage.viewer
        self._lines: dict[str, defaultdict[Any, Line]] = {g: defaultdict(Line) for g in groupings}
        self.cells = [pair for pair in usage.sums(groupings, zone) if any(pair[1])]
        _add_up(self.cells, "kind", defaultdict(lambda: self.total))
        for grouping, lines in self._lines.items():
            _add_up(self.cells, _COLUMNS.get(grouping, grouping), lines)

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


def _add_up(cells: list[Summed], column: str, lines: defaultdict[Any, Line]) -> None:
    alike: defaultdict[tuple[Any, ...], list[tuple[int, ...]]] = defaultdict(list)
    key_of = itemgetter(column, "kind", "model", "currency")
    for cell, figures in cells:
        alike[key_of(cell)].append(figures)
    for (key, kind, model, currency), some in alike.items():
        *counts, money = map(sum, zip(*some, strict=True))
        lines[key].add(kind, model, currency, Counts(*counts), money)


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
