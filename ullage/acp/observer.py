"""Reads a copy of an ACP stdio stream on a thread of its own, and reports what it finds."""

import json
import logging
import queue
import threading
from contextlib import suppress

from ullage.acp.translator import Side, Translator
from ullage.reporter import Reporter

log = logging.getLogger("ullage")

MAX_LINE_BYTES = 128 * 1024 * 1024
MAX_WAITING_CHUNKS = 4096


class Observer:
    def __init__(self, translator: Translator, reporter: Reporter) -> None:
        self._translator = translator
        self._reporter = reporter
        self._chunks: queue.Queue[tuple[Side, bytes] | None] = queue.Queue(MAX_WAITING_CHUNKS)
        self._unfinished: dict[Side, bytearray] = {"client": bytearray(), "agent": bytearray()}
        self._thread = threading.Thread(target=self._run, name="ullage-observer", daemon=True)
        self._thread.start()

    def see(self, side: Side, chunk: bytes) -> None:
        # Missing a line is better than holding up the agent.
        with suppress(queue.Full):
            self._chunks.put_nowait((side, chunk))

    def finish(self) -> None:
        """Read what is left, then close the agent's sessions."""
        self._chunks.put(None)
        self._thread.join()
        self._translate("agent", self._unfinished["agent"])
        for event in self._translator.finish():
            self._reporter.send(event)

    def _run(self) -> None:
        for side, chunk in iter(self._chunks.get, None):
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
