"""What to do about a full window or a missed cache, where the numbers support it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sessions_app.core import tool_names
from sessions_app.core.composition import Window
from sessions_app.core.ledger import PICO
from sessions_app.ledger.analysis import Analysis
from sessions_app.pages.text import in_dollars
from ullage.meter_text import rough

NOTABLE = 0.05
"""Of the limit."""
HEAVY = 0.25
LARGE_RESULT = 10_000
MANY_READS = 5
SAME_FILE = 3
WORTH_SAYING = PICO // 10
MOST_SHOWN = 3

_ON_A_MISS = {
    "expired": (
        "after a pause outlasted it",
        "Before a long break, compact, or start afresh when you return.",
    ),
    "model_changed": (
        "because the model changed",
        "Each model has its own cache, so switch early or just after compacting.",
    ),
    "tools_changed": ("because the tools changed", "Connect MCP servers before you begin."),
    "system_changed": (
        "because the system prompt changed",
        "Keep what varies, such as the time, out of it.",
    ),
}


class Advice(NamedTuple):
    finding: str
    remedy: str


def advice_for(window: Window, analysis: Analysis, limit: int | None) -> list[Advice]:
    found = [
        *(_on_the_baseline(window, limit) if limit else ()),
        *_on_results(window, analysis, limit),
        *_on_misses(analysis),
    ]
    return found[:MOST_SHOWN]


def _on_the_baseline(window: Window, limit: int) -> Iterator[Advice]:
    definitions = [
        e for e in window.held if e.part == "tool_definitions" and tool_names.is_mcp(e.tool)
    ]
    mcp = sum(entry.tokens for entry in definitions)
    memory, baseline = window.baseline_parts().get("memory", 0), window.categories["baseline"]
    if mcp >= limit * NOTABLE:
        at_first = all(entry.entered == 1 for entry in definitions)
        when = "before you type" if at_first else "in every request"
        yield Advice(
            f"MCP tool definitions take {mcp / limit:.0%} of the window {when}.",
            "Turn off the servers that this project does not need.",
        )
    if memory >= limit * NOTABLE:
        yield Advice(
            f"Memory files take {memory / limit:.0%} of the window in every request.",
            "Move what is seldom needed to files that the agent reads on demand.",
        )
    if max(mcp, memory) < limit * NOTABLE and baseline >= limit * HEAVY:
        yield Advice(
            f"The baseline takes {baseline / limit:.0%} of the window in every request.",
            "Compacting does not shrink it. Use fewer tools, or a larger window.",
        )


def _on_results(window: Window, analysis: Analysis, limit: int | None) -> Iterator[Advice]:
    results = [entry for entry in window.held if entry.category == "tool_results"]
    large = min(LARGE_RESULT, (limit or 0) * HEAVY or LARGE_RESULT)
    carried = [(e, analysis.carrying(e)) for e in results if e.tokens >= large]
    if reread := [(entry, paid) for entry, paid in carried if paid.reads > MANY_READS]:
        entry, paid = max(reread, key=lambda pair: pair[0].tokens * pair[1].reads)
        cost = f", for {in_dollars(paid.cost, partial=paid.is_partial)} in all" if paid.cost else ""
        yield Advice(
            f"One {tool_names.shown(entry.tool)} result of {rough(entry.tokens)} tokens has been "
            f"re-read {paid.reads - 1:,} times{cost}.",
            "Compacting drops it. Next time, ask for less output or let a subagent read it.",
        )
    files = Counter((entry.tool, entry.file) for entry in results if entry.file)
    for (tool, file), times in files.most_common(1):
        tokens = sum(e.tokens for e in results if (e.tool, e.file) == (tool, file))
        if times >= SAME_FILE and tokens >= large:
            yield Advice(
                f"{times:,} results for {file} are in the window, with {rough(tokens)} tokens.",
                "Compacting drops the old copies.",
            )


def _on_misses(analysis: Analysis) -> Iterator[Advice]:
    for cause, (why, remedy) in _ON_A_MISS.items():
        misses = [miss for miss in analysis.misses if miss.cause == cause]
        if (cost := sum(miss.cost or 0 for miss in misses)) >= WORTH_SAYING:
            amount = in_dollars(cost, partial=any(miss.cost is None for miss in misses))
            times = "once" if len(misses) == 1 else f"{len(misses):,} times"
            yield Advice(f"The cache was rebuilt {times} {why}, for {amount}.", remedy)
