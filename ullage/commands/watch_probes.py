"""Probing the model servers of the sessions that the watcher finds at work."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ullage.client import upstreams
from ullage.client.reporter import Reporter
from ullage.client.upstreams import Upstream
from ullage.json_fields import Json
from ullage.sources import base_urls
from ullage.sources.records.store import Cursor

if TYPE_CHECKING:
    from ullage.probes.prober import Prober

log = logging.getLogger("ullage")

AT_WORK = timedelta(minutes=15)
"""Today's settings say nothing of the server that an older session used."""


@dataclass(slots=True)
class _Use:
    path: Path
    agent: str
    provider: str | None
    model: str
    called: bool


class WatchProbes:
    def __init__(self) -> None:
        self._uses: dict[str, _Use] = {}
        self._reporter: Reporter | None = None
        self._trouble = ""

    def note(self, path: Path, cursor: Cursor, events: Iterable[Json]) -> None:
        since = (datetime.now(UTC) - AT_WORK).isoformat()
        for event in events:
            if event.get("at", "") > since and event.get("model") and event.get("context", True):
                last, provider = self._uses.get(event["session"]), event.get("provider")
                provider = provider or cursor.provider or None
                called = event["type"] == "request" or bool(last and last.called)
                use = _Use(path, cursor.store_name, provider, event["model"], called)
                self._uses[event["session"]] = use

    def ask(self) -> None:
        """Once the server has the events, so that no answer overtakes its own switch."""
        uses, self._uses = self._uses, {}
        for session, use in uses.items():
            upstream = self._upstream_of(session, use)
            if upstream or self._reporter:
                from ullage.probes.prober import Selection

                chosen = Selection(upstream, use.provider, use.model) if upstream else None
                self._prober.select(session, chosen, used=use.called)

    def close(self) -> None:
        if self._reporter:
            self._prober.stop()
            self._reporter.shutdown()

    @cached_property
    def _prober(self) -> "Prober":
        from ullage.probes.prober import Prober  # Most watchers never need the probes.

        self._reporter = Reporter()
        return Prober(self._reporter.send)

    def _upstream_of(self, session: str, use: _Use) -> Upstream | None:
        try:
            if saved := upstreams.named(use.provider):
                return saved
        except ValueError as error:
            if self._trouble != str(error):
                self._trouble = str(error)
                log.warning("%s", error)
        if use.agent == "ClaudeCode":
            parent = use.path.parents[1].name if use.path.parent.name == "subagents" else None
            return base_urls.of_claude_code(use.path, parent or session, use.model)
        return base_urls.of_codex(use.path, use.provider) if use.agent == "Codex" else None
