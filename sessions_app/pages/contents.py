"""What the session page says of the window's contents, now or at an earlier moment."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sessions_app.core import tool_names
from sessions_app.core.composition import Entry
from sessions_app.ledger.analysis import Analysis, Carrying
from sessions_app.models import Session
from sessions_app.pages.advice import Advice, advice_for

ROWS_SHOWN = 6
NAMES = {
    "baseline": "Baseline",
    "summary": "Summary",
    "user": "Prompts",
    "assistant": "Replies",
    "reasoning": "Reasoning",
    "tool_calls": "Tool calls",
    "tool_results": "Tool results",
    "unexplained": "Unexplained",
}
"""In the order in which they are stacked."""

_ONE = {
    "summary": "Summary",
    "user": "Prompt",
    "assistant": "Reply",
    "reasoning": "Reasoning",
    "tool_calls": "{} call",
    "tool_results": "{} result",
}
_PARTS = {
    "system_prompt": "System prompt",
    "tool_definitions": "Tool definitions",
    "memory": "Memory files",
    "injected": "Reminders and lists",
    "": "Not itemised in the records",
}


class Line(NamedTuple):
    name: str
    tokens: int
    share: float
    """Of the fill."""
    key: str = ""
    results: int = 0


class Segment(NamedTuple):
    line: Line
    x: str
    width: str


class Cause(NamedTuple):
    name: str
    file: str

    @classmethod
    def of(cls, entry: Entry | None) -> "Cause | None":
        if entry is None:
            return None
        return cls("prompt" if entry.category == "user" else _name_of(entry), entry.file)


class LargeItem(NamedTuple):
    name: str
    entry: Entry
    carrying: Carrying


@dataclass
class Contents:
    analysis: Analysis
    used: int | None
    limit: int | None
    at: datetime | None = None
    """None for the present."""

    def __post_init__(self) -> None:
        self.window = self.analysis.window(self.used)

    @classmethod
    def as_of(cls, session: Session, at: datetime) -> "Contents":
        readings = session.events.filter(at__lte=at).exclude(used=None).order_by("-at", "-pk")
        used, limit = readings.values_list("used", "limit").first() or (None, None)
        return cls(Analysis(session, until=at), used, limit, at)

    @property
    def is_known(self) -> bool:
        return self.window.is_described and bool(self.used)

    @cached_property
    def categories(self) -> list[Line]:
        counted = self.window.categories
        return [self._line(name, counted[key], key) for key, name in NAMES.items() if counted[key]]

    @property
    def segments(self) -> list[Segment]:
        """Of a meter that is as long as the limit, or as the fill where that is more."""
        length, start, parts = max(self.limit or 0, self.used or 1), 0, []
        for line in self.categories:
            parts.append(Segment(line, f"{start / length:.3%}", f"{line.tokens / length:.3%}"))
            start += line.tokens
        return parts

    @property
    def tools(self) -> list[Line]:
        groups: defaultdict[str, list[int]] = defaultdict(list)
        for entry in self.window.held:
            if entry.category == "tool_results":
                groups[tool_names.group_of(entry.tool)].append(entry.tokens)
        lines = [
            self._line(tool_names.shown(name), sum(sizes), "tool_results", len(sizes))
            for name, sizes in groups.items()
        ]
        return self._shortened(lines)

    @property
    def largest(self) -> list[LargeItem]:
        return [
            LargeItem(_name_of(entry), entry, self.analysis.carrying(entry))
            for entry in self.window.largest(ROWS_SHOWN)
        ]

    @property
    def baseline(self) -> list[Line]:
        parts = Counter[str]()
        for entry in self.window.held:
            if entry.category == "baseline" and tool_names.is_mcp(entry.tool):
                parts[f"Tools of {tool_names.shown(tool_names.group_of(entry.tool))}"] += (
                    entry.tokens
                )
            elif entry.category == "baseline":
                parts[_PARTS[entry.part]] += entry.tokens
        return self._shortened([self._line(name, n, "baseline") for name, n in parts.items()])

    @property
    def advice(self) -> list[Advice]:
        return [] if self.at else advice_for(self.window, self.analysis, self.limit)

    def _line(self, name: str, tokens: int, key: str, count: int = 0) -> Line:
        return Line(name, tokens, tokens / (self.used or 1), key, count)

    def _shortened(self, lines: list[Line]) -> list[Line]:
        lines.sort(key=lambda line: -line.tokens)
        if len(rest := lines[ROWS_SHOWN - 1 :]) > 1:
            tokens, count = sum(line.tokens for line in rest), sum(line.results for line in rest)
            lines[ROWS_SHOWN - 1 :] = [
                self._line(f"{len(rest):,} others", tokens, rest[0].key, count)
            ]
        return lines


def _name_of(entry: Entry) -> str:
    return _ONE[entry.category].format(tool_names.shown(entry.tool or "Tool"))
