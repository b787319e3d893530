"""Storing what an analysis found, and adding it up across sessions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from sessions_app.core.blocks import Cover
from sessions_app.core.cache_misses import NOT_WASTE
from sessions_app.core.tool_names import group_of
from sessions_app.db.bulk import columns_of, insert_all
from sessions_app.db.prepared import prepared
from sessions_app.db.snapshots import snapshot
from sessions_app.ledger.analysis import Analysis
from sessions_app.ledger.caching import Miss
from sessions_app.ledger.report import Slice
from sessions_app.ledger.rolled_up import cover_of, its_blocks
from sessions_app.ledger.rollups import LONG_SPANS, summed_findings
from sessions_app.ledger.tallies import QUARTER, rejoined
from sessions_app.models import CacheMiss, Deletion, FindingRollup, Session, ToolUse
from sessions_app.models.rollups import mark_stale

TABLES: tuple[type[ToolUse] | type[CacheMiss], ...] = (ToolUse, CacheMiss)

_MOST_STORABLE = 2**63 - 1
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(slots=True)
class Difference:
    """Between the stored rows of a session and its analysis."""

    outdated: list[ToolUse | CacheMiss] = field(default_factory=list)
    missing: list[ToolUse | CacheMiss] = field(default_factory=list)

    @classmethod
    def of(cls, session: Session, analysis: Analysis) -> "Difference":
        found = cls()
        for table, rows, stored in (
            (ToolUse, _tool_uses, _stored_tool_uses),
            (CacheMiss, _misses, _stored_misses),
        ):
            columns = _compared(table)
            wanted = Counter(tuple(row[name] for name in columns) for row in rows(analysis))
            for pk, *values in stored(session.pk):
                if wanted[tuple(values)]:
                    wanted[tuple(values)] -= 1
                else:
                    found.outdated.append(table(pk=pk))
            whose = {"session_id": session.pk, "user_id": session.user_id}
            found.missing += (
                table(**whose, **dict(zip(columns, one, strict=True))) for one in wanted.elements()
            )
        return found

    def __len__(self) -> int:
        return len(self.outdated) + len(self.missing)

    def store(self, most: int) -> None:
        """Removals first, so that nothing counts twice if only a part is stored."""
        outdated = self.outdated[:most]
        missing = self.missing[: most - len(outdated)]
        mark_stale((row.user_id, row.at) for row in missing)
        for table in TABLES:
            if ids := [row.pk for row in outdated if type(row) is table]:
                table.objects.filter(pk__in=ids).delete()
            insert_all([row for row in missing if type(row) is table])


def _compared(table: type[ToolUse] | type[CacheMiss]) -> list[str]:
    return columns_of(table, without=["id", "session_id", "user_id"])


@prepared
def _stored_tool_uses(session_id: int) -> QuerySet[ToolUse, Any]:
    return ToolUse.objects.filter(session=session_id).values_list("pk", *_compared(ToolUse))


@prepared
def _stored_misses(session_id: int) -> QuerySet[CacheMiss, Any]:
    return CacheMiss.objects.filter(session=session_id).values_list("pk", *_compared(CacheMiss))


def _tool_uses(analysis: Analysis) -> Iterator[dict[str, Any]]:
    for (at, labels, tool, is_priced), sums in analysis.tools.items():
        cost = min(round(sums.cost), _MOST_STORABLE) if is_priced else None
        figures = {"results": sums.results, "tokens": sums.tokens, "cost": cost}
        yield {"at": at, **labels._asdict(), "tool": tool, **figures}


def _misses(analysis: Analysis) -> Iterator[dict[str, Any]]:
    for miss in analysis.misses:
        figures = {"tokens": miss.tokens, "cost": miss.cost and min(miss.cost, _MOST_STORABLE)}
        yield {"at": miss.at, **miss.labels._asdict(), "cause": miss.cause, **figures}


@dataclass(slots=True)
class Sums:
    count: int = 0
    """Of results, or of misses."""
    tokens: int = 0
    money: int | None = None
    has_unpriced: bool = False

    @classmethod
    def of_misses(cls, misses: Iterable[Miss]) -> "Sums":
        """Those that are waste."""
        sums = cls()
        for miss in misses:
            if miss.is_waste:
                sums.add(1, miss.tokens, miss.cost)
        return sums

    def add(self, count: int, tokens: int, money: int | None) -> None:
        self.count, self.tokens = self.count + count, self.tokens + tokens
        self.has_unpriced |= money is None
        self.money = self.money if money is None else (self.money or 0) + money

    def absorb(self, other: "Sums") -> None:
        self.add(other.count, other.tokens, other.money)
        self.has_unpriced |= other.has_unpriced


def ranked(sums: Iterable[tuple[str, Sums]]) -> list[tuple[str, Sums]]:
    """Costliest first."""
    return sorted(sums, key=lambda pair: (-(pair[1].money or 0), -pair[1].tokens, pair[0]))


def tools(usage: Slice) -> list[tuple[str, Sums]]:
    """MCP tools by their server."""
    by_tool: defaultdict[str, Sums] = defaultdict(Sums)
    for (tool,), figures in _summed(ToolUse, usage, ["tool"], Sum("results")):
        by_tool[group_of(tool)].add(*figures)
    return ranked(by_tool.items())


class Waste:
    """The cache misses of a slice. A compaction's rebuild is kept apart, since it is no waste."""

    GROUPINGS = ("cause", "project", "model")

    def __init__(self, usage: Slice) -> None:
        self.total, self.rebuilds = Sums(), Sums()
        groups = {name: defaultdict[str, Sums](Sums) for name in self.GROUPINGS}
        for labels, figures in _summed(CacheMiss, usage, self.GROUPINGS, Count("pk")):
            row = dict(zip(self.GROUPINGS, labels, strict=True))
            if row["cause"] == NOT_WASTE:
                self.rebuilds.add(*figures)
                continue
            for sums in (self.total, *(groups[name][row[name]] for name in groups)):
                sums.add(*figures)
        self.by = {name: ranked(group.items()) for name, group in groups.items()}


def _summed(
    table: type[ToolUse] | type[CacheMiss], usage: Slice, names: Sequence[str], count: Count | Sum
) -> Iterator[tuple[list[str], tuple[int, int, int | None]]]:
    with snapshot():
        # The roll-ups are everyone's, and hold a deleted session's findings until they are removed.
        is_everything = usage.is_everyones and not Deletion.objects.exists()
        found = cover_of(usage.quarters, LONG_SPANS) if is_everything else None
        if found:
            rows = [*_of_blocks(found, table is CacheMiss, len(names))]
            rows += summed_findings(table.objects.filter(_between(found, usage)), names, count)
        else:
            theirs = table.objects.filter(usage.rows, session__deletion=None)
            rows = list(summed_findings(theirs, names, count))
    for *labels, is_unpriced, number, tokens, coarse, fine in rows:
        yield labels, (int(number), int(tokens), None if is_unpriced else rejoined(coarse, fine))


def _of_blocks(found: Cover, are_misses: bool, labels: int) -> Iterable[tuple[Any, ...]]:
    blocks = FindingRollup.objects.filter(its_blocks(found), is_miss=are_misses)
    grouped = blocks.values_list(*("name", "project", "model")[:labels], "unpriced")
    return grouped.annotate(Sum("number"), Sum("tokens"), Sum("coarse"), Sum("fine"))


def _between(found: Cover, usage: Slice) -> Q:
    """The rows of the period that are in none of the blocks."""
    blocks = sorted((at, at + span) for span, starts in found.starts.items() for at in starts)
    ends = [datetime.fromtimestamp(quarter * QUARTER, UTC) for block in blocks for quarter in block]
    ends = [usage.since or _EARLIEST, *ends, usage.until or _LATEST]
    gaps = (Q(at__gte=a, at__lt=b) for a, b in zip(ends[::2], ends[1::2], strict=True) if a < b)
    return Q(*gaps, Q(pk__in=[]), _connector=Q.OR)
