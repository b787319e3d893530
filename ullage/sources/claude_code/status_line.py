"""Claude Code's status line: the one place where it tells the true size of its window."""

from datetime import UTC, datetime

from ullage.json_fields import Json, folder_name, mapping, text, tokens
from ullage.meter_text import bar, compact, percent_of
from ullage.names import digest
from ullage.sources.claude_code.transcript import AGENT, provider_of
from ullage.sources.claude_code.usage import LONG_CONTEXT, dollars

_PARTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Status:
    def __init__(self, given: Json) -> None:
        self._given = given
        self._model = mapping(given.get("model"))
        window = mapping(given.get("context_window"))
        self.size = tokens(window, "context_window_size") or None
        # The `total_*` fields were sums over the session before 2.1.132.
        usage = mapping(window.get("current_usage"))
        self.used = sum(tokens(usage, part) for part in _PARTS) or None
        self._is_starting = "current_usage" in window and window["current_usage"] is None

    def __str__(self) -> str:
        name = text(self._model.get("display_name")) or text(self._model.get("id")) or ""
        figures = " / ".join(compact(n) if n else "–" for n in (self.used, self.size))
        if self.used and self.size:
            figures = f"{bar(self.used / self.size)} {percent_of(self.used, self.size)}% {figures}"
        return " · ".join(filter(None, ["".join(filter(str.isprintable, name)), figures]))

    def events(self) -> list[Json]:
        """No request: it fires many times for each, and has no ids."""
        session, model = text(self._given.get("session_id")), text(self._model.get("id"))
        if not session:
            return []
        folder = mapping(self._given.get("workspace")).get("project_dir") or self._given.get("cwd")
        # With no `at`, it does not make the watcher's turns, which come a little later, look old.
        opened = {"type": "open", "session": session, "agent": AGENT, "agent_size": self.size}
        names = {
            "project": folder_name(folder),
            "provider": provider_of(model or ""),
            "model": model,
        }
        amount = dollars(mapping(self._given.get("cost")).get("total_cost_usd"))
        cost = None if amount is None else {"amount": amount, "currency": "USD"}
        # Nothing, or zero, is also what a resumed or just compacted session shows.
        if not self.used:
            return [opened | names | ({"opening_cost": cost} if cost and self._is_starting else {})]
        reading = {
            "type": "usage_update",
            "session": session,
            "id": digest(self.used, self._given.get("prompt_id"), amount),
            "at": datetime.now(UTC).isoformat(),
            "used": self.used,
            "resolved_model": model and model.removesuffix(LONG_CONTEXT),
        }
        return [
            opened | names,
            reading | ({"cost": cost | {"whole_session": True}} if cost else {}),
        ]
