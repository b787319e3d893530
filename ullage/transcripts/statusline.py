"""Claude Code's status line: the one place where it tells the true size of its window."""

import json
import os
import select
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from ullage.home import configured_server, default_source
from ullage.link import is_loopback
from ullage.loose import Json, folder_name, mapping, text, tokens
from ullage.meter_text import bar, compact, percent_of
from ullage.names import digest
from ullage.transcripts.claude_code import AGENT, provider_of

MAX_INPUT_BYTES = 1024 * 1024
PATIENCE_SECONDS = 0.25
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

    def __str__(self) -> str:
        name = text(self._model.get("display_name")) or text(self._model.get("id")) or ""
        figures = " / ".join(compact(n) if n else "–" for n in (self.used, self.size))
        if self.used and self.size:
            figures = f"{bar(self.used / self.size)} {percent_of(self.used, self.size)}% {figures}"
        return " · ".join(filter(None, ["".join(filter(str.isprintable, name)), figures]))

    def events(self) -> list[Json]:
        """No request and no cost: it fires many times for each, and has no ids."""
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
        # Nothing, or zero, is also what a resumed or just compacted session shows.
        if not self.used:
            return [opened | names]
        reading = {"type": "usage_update", "session": session, "used": self.used}
        stamp = {
            "id": digest(self.used, self._given.get("prompt_id")),
            "at": datetime.now(UTC).isoformat(),
        }
        return [opened | names, reading | stamp]


def report(events: Sequence[Json]) -> None:
    """From a child process, since Claude Code shows the line only once this one has ended."""
    done, working = os.pipe()
    if os.fork():
        os.close(working)
        select.select([done], [], [], PATIENCE_SECONDS)
        return
    try:
        os.setsid()
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        # The next status line says it all again, so nothing is spooled.
        with suppress(Exception):
            _post(events)
    finally:
        os._exit(0)


def _post(events: Sequence[Json]) -> None:
    """Not over a socket, whose end would mark a session in mid-turn as disconnected."""
    from urllib.request import ProxyHandler, Request, build_opener  # Loads faster than httpx.

    address = configured_server()
    body = json.dumps({"source": default_source(), "events": events}).encode()
    request = Request(f"{address.url.rstrip('/')}/api/v1/events", body)
    request.add_unredirected_header("Authorization", f"Bearer {address.token}")
    proxies = ProxyHandler({} if is_loopback(address.url) else None)
    build_opener(proxies).open(request, timeout=5).close()
