"""What the usage page says of tools and of cache misses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sessions_app.core import tool_names
from sessions_app.ledger import findings
from sessions_app.ledger.findings import Sums
from sessions_app.ledger.report import Slice
from sessions_app.pages.text import cause

TOOLS_SHOWN = 10
GROUPS_SHOWN = 5


class Row(NamedTuple):
    name: str
    sums: Sums
    of_tokens: str
    of_cost: str


class Findings:
    def __init__(self, usage: Slice) -> None:
        self.tools = _rows(findings.tools(usage), tool_names.shown, TOOLS_SHOWN)
        self.waste = waste = findings.Waste(usage)
        self.waste_by = [
            (grouping, _rows(lines, cause if grouping == "cause" else str, GROUPS_SHOWN))
            for grouping, lines in waste.by.items()
        ]


def _rows(lines: Sequence[tuple[str, Sums]], named: Callable[[str], str], most: int) -> list[Row]:
    shown = [(named(name) or "unnamed", sums) for name, sums in lines]
    if len(shown) > most + 1:
        rest = Sums()
        for _, sums in shown[most:]:
            rest.absorb(sums)
        shown[most:] = [(f"{len(shown) - most:,} others", rest)]
    tokens = sum(sums.tokens for _, sums in shown) or 1
    money = sum(sums.money or 0 for _, sums in shown) or 1
    return [
        Row(name, sums, f"{sums.tokens / tokens:.2%}", f"{(sums.money or 0) / money:.2%}")
        for name, sums in shown
    ]
