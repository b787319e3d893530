"""Reads a copy of an ACP stdio stream on a thread of its own, and reports what it finds."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from ullage.json_fields import Json
from ullage.sources.acp.translator import Side, Translator

log = logging.getLogger("ullage")

MAX_LINE_BYTES = 128 * 1024 * 1024
MAX_WAITING_CHUNKS = 8192
GATHER_SECONDS = 0.01


class Sink(Protocol):
    @property
    def send(self) -> Callable[[Json], None]: ...


class Observer:
    def __init__(self, translator: Translator, reporter: Sink) -> None:
        self._translator = translator
        self._reporter = reporter
        self._chunks: deque[tuple[Side, bytes]] = deque()
        self._has_chunks = threading.Event()
        self._finishing = False
        self._unfinished: dict[Side, bytearray] = {"client": bytearray(), "agent": bytearray()}
        self._thread = threading.Thread(target=self._run, name="ullage-observer", daemon=True)
        self._thread.start()

    def see(self, side: Side, chunk: bytes) -> None:
        # Missing a line is better than holding up the agent.
        if len(self._chunks) < MAX_WAITING_CHUNKS:
            self._chunks.append((side, chunk))
        if not self._has_chunks.is_set():
            self._has_chunks.set()

    def finish(self) -> None:
        """Read what is left, then close the agent's sessions."""
        self._finishing = True
        self._has_chunks.set()
        self._thread.join()
        self._read_waiting()
        self._translate("agent", self._unfinished["agent"])
        for event in self._translator.finish():
            self._reporter.send(event)

    def _run(self) -> None:
        while not self._finishing:
            self._has_chunks.wait()
            # Waking for every chunk would take the interpreter from the relay in mid-trip.
            time.sleep(GATHER_SECONDS)
            self._has_chunks.clear()
            self._read_waiting()

    def _read_waiting(self) -> None:
        while self._chunks:
            side, chunk = self._chunks.popleft()
            line = self._unfinished[side]
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                line += end
                self._translate(side, line)
                line.clear()
            if len(line) < MAX_LINE_BYTES:
                line += rest

    def _translate(self, side: Side, line: bytearray) -> None:
        try:
            for event in self._translator.feed(side, json.loads(line)):
                self._reporter.send(event)
        except (ValueError, RecursionError):
            pass  # Not JSON, which is between the editor and the agent.
        except Exception as error:
            log.warning("could not follow a message from the %s (%s)", side, type(error).__name__)
