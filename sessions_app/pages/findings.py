"""What the usage page says of tools and of cache misses."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from sessions_app.core import tool_names
from sessions_app.ledger import findings
from sessions_app.ledger.findings import Sums
from sessions_app.ledger.report import Slice
from sessions_app.pages.comparison import Change
from sessions_app.pages.table_order import Order
from sessions_app.pages.text import cause

TOOLS_SHOWN = 10
GROUPS_SHOWN = 5

Named = Sequence[tuple[str, Sums]]


class Row(NamedTuple):
    name: str
    sums: Sums
    of_tokens: str = ""
    of_cost: str = ""
    before: Sums | None = None

    @property
    def cost_change(self) -> Change | None:
        if self.before is None:
            return None
        is_rough = self.sums.has_unpriced or self.before.has_unpriced
        return Change(_money(self.sums), _money(self.before), is_rough)


_COLUMNS: dict[str, Callable[[Row], Any]] = {
    "name": lambda row: row.name.casefold(),
    "tokens": lambda row: row.sums.tokens,
    "cost": lambda row: _money(row.sums),
    "cost_change": lambda row: row.cost_change and row.cost_change.ratio,
    "count": lambda row: row.sums.count,
}


class Findings:
    def __init__(
        self, usage: Slice, before: Slice | None = None, order: Order | None = None
    ) -> None:
        self.order = (order or Order()).among(_COLUMNS, "cost")
        tools_before = findings.tools(before) if before else None
        self.tools = self._rows(findings.tools(usage), tools_before, tool_names.shown, TOOLS_SHOWN)
        self.waste = findings.Waste(usage)
        earlier = findings.Waste(before).by if before else {}
        self.waste_by = [
            (by, self._rows(lines, earlier.get(by), cause if by == "cause" else str, GROUPS_SHOWN))
            for by, lines in self.waste.by.items()
        ]

    def _rows(
        self, lines: Named, lines_before: Named | None, named: Callable[[str], str], most: int
    ) -> list[Row]:
        now, before, is_compared = dict(lines), dict(lines_before or ()), lines_before is not None
        rows = [
            Row(
                named(name) or "unnamed",
                now.get(name, Sums()),
                before=before.get(name, Sums()) if is_compared else None,
            )
            for name in now | before
        ]
        rows = self.order.apply(rows, _COLUMNS)
        if len(rest := rows[most:]) > 1:
            earlier = _added(row.before for row in rest) if is_compared else None
            name = f"{len(rest):,} others"
            rows[most:] = [Row(name, _added(row.sums for row in rest), before=earlier)]
        total = _added(row.sums for row in rows)
        return [
            row._replace(
                of_tokens=f"{row.sums.tokens / (total.tokens or 1):.2%}",
                of_cost=f"{(row.sums.money or 0) / (total.money or 1):.2%}",
            )
            for row in rows
        ]


def _added(parts: Iterable[Sums | None]) -> Sums:
    total = Sums()
    for part in parts:
        if part and part != Sums():
            total.absorb(part)
    return total


def _money(sums: Sums) -> int | None:
    return sums.money if sums.has_unpriced else sums.money or 0
