"""A reporter that also asks a session's model server for its real limit."""

import logging
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ullage.client import upstreams
from ullage.client.reporter import SHUTDOWN_TIMEOUT, SPOOL_BYTES, Reporter
from ullage.client.upstreams import Upstream
from ullage.probes.prober import MAX_SESSIONS, Prober, Selection

log = logging.getLogger("ullage")

_NAMING = ("open", "configure")
_USING = ("request", "usage_update")


class ProbingReporter(Reporter):
    """Probes `upstream` for the sessions on `provider`, which by default is the first one named.

    For any other provider, it probes the server that `ullage provider add` saved on this machine.
    Raises `ValueError` for a bad URL.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        source: str | None = None,
        *,
        upstream: str | Upstream | None = None,
        provider: str | None = None,
        home: Path | None = None,
        spool_bytes: int = SPOOL_BYTES,
    ) -> None:
        self._upstream = Upstream(upstream) if isinstance(upstream, str) else upstream
        self._first_provider = provider
        self._has_complained = False
        super().__init__(url, token, source, home=home, spool_bytes=spool_bytes)

    def send(self, event: Mapping[str, Any]) -> None:
        super().send(event)
        try:
            with self._following:
                self._follow(event)
        except Exception as error:
            if not self._has_complained:
                self._has_complained = True
                log.warning("cannot probe a session's model server: %s", error)

    def flush(self, timeout: float = 10.0) -> bool:
        self._prober.settle(timeout / 2)
        return super().flush(timeout)

    def shutdown(self, timeout: float = SHUTDOWN_TIMEOUT) -> bool:
        if self._pid == os.getpid():
            self._prober.settle(timeout / 2)
            self._prober.stop()
        return super().shutdown(timeout)

    def _start(self) -> None:
        super()._start()
        self._prober, self._following = Prober(self._answer), threading.Lock()
        self._names: dict[str, _Names] = {}

    def _answer(self, event: Mapping[str, Any]) -> None:
        if not self._shut_down:
            super().send(event)

    def _follow(self, event: Mapping[str, Any]) -> None:
        kind, session = event.get("type"), event.get("session", "")
        if kind == "close" and session in self._names:
            self._names[session].is_closed = True
            self._prober.select(session, None)
        if kind not in (*_NAMING, *_USING) or event.get("context") is False or self._shut_down:
            return
        is_new = session not in self._names
        names = self._names[session] = self._names.pop(session, _Names())
        if len(self._names) > MAX_SESSIONS:
            del self._names[next(iter(self._names))]
        before = names.provider
        names.take(event)
        self._first_provider = self._first_provider or names.provider
        if kind == "open" or names.provider != before or is_new:
            names.upstream = self._upstream_of(names.provider)
        if names.model and not names.is_closed:
            chosen = (
                Selection(names.upstream, names.provider, names.model) if names.upstream else None
            )
            self._prober.select(session, chosen, used=kind in _USING)

    def _upstream_of(self, provider: str | None) -> Upstream | None:
        is_first = (provider or "").casefold() in ("", (self._first_provider or "").casefold())
        return self._upstream if self._upstream and is_first else upstreams.named(provider)


@dataclass(slots=True)
class _Names:
    provider: str | None = None
    model: str | None = None
    upstream: Upstream | None = None
    is_closed: bool = False

    def take(self, event: Mapping[str, Any]) -> None:
        """As on the server, only `open` and `configure` switch. Others fill in what is blank."""
        provider, model = event.get("provider"), event.get("model_id") or event.get("model")
        self.is_closed &= event["type"] != "open"
        if event["type"] in _NAMING:
            self.provider, self.model = provider or self.provider, model or self.model
        else:
            self.provider, self.model = self.provider or provider, self.model or model
