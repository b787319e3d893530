"""Storing what an analysis found, and adding it up across sessions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum

from sessions_app.core.cache_misses import NOT_WASTE
from sessions_app.core.tool_names import group_of
from sessions_app.db.bulk import columns_of, insert_all
from sessions_app.ledger.analysis import Analysis
from sessions_app.ledger.caching import Miss
from sessions_app.ledger.report import Slice
from sessions_app.ledger.tallies import SPLIT, rejoined
from sessions_app.models import CacheMiss, Session, ToolUse

TABLES: tuple[type[ToolUse] | type[CacheMiss], ...] = (ToolUse, CacheMiss)

_MOST_STORABLE = 2**63 - 1


@dataclass(slots=True)
class Difference:
    """Between the stored rows of a session and its analysis."""

    outdated: list[ToolUse | CacheMiss] = field(default_factory=list)
    missing: list[ToolUse | CacheMiss] = field(default_factory=list)

    @classmethod
    def of(cls, session: Session, analysis: Analysis) -> "Difference":
        found = cls()
        for table, rows in zip(TABLES, (_tool_uses, _misses), strict=True):
            columns = columns_of(table, without=["id", "session_id", "user_id"])
            wanted = Counter(tuple(row[name] for name in columns) for row in rows(analysis))
            for pk, *values in table.objects.filter(session=session).values_list("pk", *columns):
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
        for table in TABLES:
            table.objects.filter(pk__in=[r.pk for r in outdated if type(r) is table]).delete()
            insert_all([row for row in missing if type(row) is table])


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
    for row, figures in _summed(ToolUse.objects.all(), usage, ["tool"], Sum("results")):
        by_tool[group_of(row["tool"])].add(*figures)
    return ranked(by_tool.items())


class Waste:
    """The cache misses of a slice. A compaction's rebuild is kept apart, since it is no waste."""

    GROUPINGS = ("cause", "project", "model")

    def __init__(self, usage: Slice) -> None:
        self.total, self.rebuilds = Sums(), Sums()
        groups = {name: defaultdict[str, Sums](Sums) for name in self.GROUPINGS}
        for row, figures in _summed(CacheMiss.objects.all(), usage, self.GROUPINGS, Count("pk")):
            if row["cause"] == NOT_WASTE:
                self.rebuilds.add(*figures)
                continue
            for sums in (self.total, *(groups[name][row[name]] for name in groups)):
                sums.add(*figures)
        self.by = {name: ranked(group.items()) for name, group in groups.items()}


def _summed(
    table: QuerySet[Any], usage: Slice, names: Iterable[str], count: Count | Sum
) -> Iterator[tuple[dict[str, Any], tuple[int, int, int | None]]]:
    rows = table.filter(usage.rows, session__deletion=None).values(*names, unpriced=Q(cost=None))
    money = {"coarse": Sum(F("cost") / SPLIT), "fine": Sum(F("cost") % SPLIT)}
    for row in rows.annotate(n=count, sum_tokens=Sum("tokens"), **money):
        cost = None if row["unpriced"] else rejoined(row["coarse"], row["fine"])
        yield row, (int(row["n"]), int(row["sum_tokens"]), cost)
