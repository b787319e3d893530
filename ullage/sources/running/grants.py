"""Noticing that Codex was given a permission, for which it fires no hook and writes no record.

It starts the command at once, as a child whose environment names the thread.
"""

import time
from contextlib import suppress
from typing import NamedTuple

import psutil

UNASKED_SECONDS = 0.5
"""A command that starts this soon after the request ran beside it, and needed no permission."""


class Grant(NamedTuple):
    thread: str
    at: float


class Prompt:
    def __init__(self, codex: psutil.Process, thread: str) -> None:
        self._codex, self._thread = codex.pid, thread
        self._answerable_at = time.monotonic() + UNASKED_SECONDS
        self._others = set(psutil.pids())
        self._grant: Grant | None = None

    def look(self) -> Grant | None:
        if self._grant:
            return self._grant
        pids = set(psutil.pids())
        self._others = pids if time.monotonic() < self._answerable_at else self._others & pids
        for pid in pids - self._others:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.ppid() != self._codex:
                    self._others.add(pid)
                # A child that has only just begun may not have its own environment yet.
                elif process.environ().get("CODEX_THREAD_ID") == self._thread:
                    self._grant = Grant(self._thread, time.time())
        return self._grant
