"""Noticing that Codex was given a permission, for which it fires no hook and writes no record.

It starts the command at once, as a child whose environment names the thread.
"""

import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from ullage.names import digest
from ullage.sources.claude_code.registry import Entry

UNASKED_SECONDS = 0.5
"""Another command that starts this soon after the request ran beside it, unasked."""


class Grant(NamedTuple):
    thread: str
    at: float


class Prompt:
    """Goes by when processes began, since the watcher may first look after the answer."""

    def __init__(self, note: Entry) -> None:
        self._note = note
        self._others: set[int] = set()
        self._grant: Grant | None = None

    def look(self) -> Grant | None:
        if self._grant:
            return self._grant
        self._others &= (pids := set(psutil.pids()))
        for pid in pids - self._others:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.ppid() != self._note.pid:
                    self._others.add(pid)
                # A child is asked again, as one that has just begun has its parent's environment.
                elif self._note.asking and self._was_allowed(process):
                    self._grant = Grant(self._note.asking, time.time())
        return self._grant

    def _was_allowed(self, child: psutil.Process) -> bool:
        note = self._note
        began = child.create_time() - (note.asked_at or note.written_at)
        if began < 0 or child.environ().get("CODEX_THREAD_ID") != note.asking:
            return False
        return began >= UNASKED_SECONDS or note.command in set(map(digest, child.cmdline()))
