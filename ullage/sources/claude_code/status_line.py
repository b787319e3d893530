"""Claude Code's status line: the one place where it tells the true size of its window."""

import re
from datetime import UTC, datetime

from ullage.json_fields import Json, folder_name, mapping, text, tokens
from ullage.meter_text import bar, compact, percent_of
from ullage.names import digest
from ullage.sources.claude_code import quotas
from ullage.sources.claude_code.fields import AGENT, dollars, provider_of
from ullage.sources.claude_code.forks import begins_with_copies
from ullage.wire import LONG_CONTEXT

NAMES_ITS_PROMPTS = (2, 1, 358)
"""The earliest version that is known to give a `prompt_id`, from its first prompt on."""

_PARTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Status:
    def __init__(self, given: Json) -> None:
        self._given = given
        self._model = mapping(given.get("model"))
        window = mapping(given.get("context_window"))
        self.size = tokens(window, "context_window_size") or None
        self.served: int | None = None
        """What a probe of its model server found, which is shown in place of `size`."""
        # The `total_*` fields were sums over the session before 2.1.132.
        usage = mapping(window.get("current_usage"))
        self.used = sum(tokens(usage, part) for part in _PARTS) or None
        self._is_starting = "current_usage" in window and window["current_usage"] is None
        self._now = datetime.now(UTC)
        self._limits = quotas.RateLimits(given.get("rate_limits"), self._now)

    def __str__(self) -> str:
        name = text(self._model.get("display_name")) or text(self._model.get("id")) or ""
        size = self.served or self.size
        figures = " / ".join(compact(n) if n else "–" for n in (self.used, size))
        figures += " served" * (size != self.size)
        if self.used and size:
            figures = f"{bar(self.used / size)} {percent_of(self.used, size)}% {figures}"
        name = "".join(filter(str.isprintable, name))
        return " · ".join(filter(None, [name, figures, *self._limits.shown]))

    def events(self) -> list[Json]:
        """No request: it fires many times for each, and has no ids."""
        return [*self._of_session(), *self._of_plan()]

    def _of_plan(self) -> list[Json]:
        if not (windows := self._limits.windows):
            return []
        # An idle session repeats its last figures, which are then no newer than they were.
        spent = mapping(self._given.get("cost")).get("total_cost_usd")
        when = {"id": digest(self.used, spent, windows), "at": self._now.isoformat()}
        whose = {"session": text(self._given.get("session_id")), "provider": quotas.PROVIDER}
        return [{"type": "quota", "windows": windows} | when | whose]

    def _of_session(self) -> list[Json]:
        session, model = text(self._given.get("session_id")), text(self._model.get("id"))
        if not session:
            return []
        folder = mapping(self._given.get("workspace")).get("project_dir") or self._given.get("cwd")
        # With no `at`, it does not make the watcher's turns, which come a little later, look old.
        opened: Json = {"type": "open", "session": session, "agent": AGENT, "agent_size": self.size}
        opened["routine"] = True
        names = {
            "project": folder_name(folder),
            "provider": provider_of(model or ""),
            "model": model,
        }
        amount = dollars(mapping(self._given.get("cost")).get("total_cost_usd"))
        cost = None if amount is None else {"amount": amount, "currency": "USD"}
        if cost and self._is_starting and not self.used:
            return [opened | names | {"opening_cost": cost}]
        reading: Json = {
            "session": session,
            "id": digest(self.used, self._given.get("prompt_id"), amount),
            "at": self._now.isoformat(),
        }
        if cost:
            is_opening = amount and (self._is_before_first_prompt() or self._is_fork(session))
            flags = {"whole_session": True} | ({"opening": True} if is_opening else {})
            reading["cost"] = cost | flags
        # Zero is what a just compacted session shows, and is not its fill.
        if not self.used:
            return [opened | names, *([{"type": "cost_update", **reading}] if cost else [])]
        resolved = model and model.removesuffix(LONG_CONTEXT)
        fill = {"type": "usage_update", "used": self.used, "resolved_model": resolved}
        return [opened | names, fill | reading]

    def _is_before_first_prompt(self) -> bool:
        """Then the cost is an earlier run's: this session's own, or its origin's."""
        if "prompt_id" in self._given:
            return self._given["prompt_id"] is None
        version = re.findall(r"\d{1,9}", text(self._given.get("version")) or "")
        return tuple(map(int, version)) >= NAMES_ITS_PROMPTS

    def _is_fork(self, session: str) -> bool:
        path = text(self._given.get("transcript_path"))
        return bool(path and begins_with_copies(path, session))
