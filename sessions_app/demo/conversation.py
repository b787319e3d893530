"""Made-up requests with what entered before each, so that the demo's windows have contents."""

import random

from ullage.json_fields import Json

TOOLS = (
    *(("Read", "src/auth/session.py"), ("Read", "src/api/routes.py"), ("Read", "README.md")),
    *(("Bash", None), ("Bash", None), ("Grep", None), ("Edit", "src/auth/session.py")),
    ("mcp__github__list_issues", None),
)
_BASELINE = (
    ("system_prompt", None, 0.14),
    ("tool_definitions", "Bash", 0.32),
    ("tool_definitions", "mcp__github__list_issues", 0.31),
    ("tool_definitions", "mcp__browser__click", 0.13),
    ("memory", None, 0.08),
    ("injected", None, 0.02),
)


class Conversation:
    def __init__(self, luck: random.Random, baseline: int, *, writes_cache: bool) -> None:
        self.used = self._baseline = baseline
        self._luck, self._writes_cache, self._cached = luck, writes_cache, 0
        self._entered = [
            _item("baseline", baseline * share, part=part, tool=tool)
            for part, tool, share in _BASELINE
        ]

    def prompt(self, tokens: int) -> None:
        self._entered.append(_item("user", tokens))
        self.used += tokens

    def compact(self, summary: int) -> None:
        self._entered, self._cached = [_item("summary", summary)], self._baseline
        self.used = self._baseline + summary

    def lose_cache(self) -> None:
        self._cached = 0

    def request(self, growth: int, tool: str | None = None) -> Json:
        """Its fields. A tool's result takes most of `growth`, and the reply the rest."""
        output = min(growth // 4, self._luck.randint(300, 1_400))
        tool, file = (tool, None) if tool else self._luck.choice(TOOLS)
        result = _item("tool_results", growth - output, tool=tool, file=file)
        given, thought = self.used + growth - output, output // 3
        fields = {"input": given, "output": output, "reasoning": thought}
        described: Json = {"cache_read": self._cached, "items": [*self._entered, result]}
        if self._writes_cache:
            described |= {"cache_write": given - self._cached, "cache_life": 300}
        self._entered = [_item("assistant", thought), _item("tool_calls", thought, tool=tool)]
        self.used, self._cached = given + output, given
        return fields | described


def _item(category: str, tokens: float, **names: str | None) -> Json:
    named = {key: name for key, name in names.items() if name}
    return {"category": category, "size": round(tokens * 4), **named}
