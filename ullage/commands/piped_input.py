"""Lines from a pipe that may stay open and never give one."""

import sys
import threading
from concurrent.futures import Future
from typing import Any

_reading: dict[Any, Future[str]] = {}


def peek_line(seconds: float | None) -> str:
    """Leaves it to be read. Empty if none came in time."""
    if sys.stdin is None:
        return ""
    if sys.stdin not in _reading:
        line = _reading[sys.stdin] = Future()
        # Python cannot exit while a thread holds the lock of the buffered stream.
        stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)

        def read() -> None:
            try:
                line.set_result(stream.readline().decode(errors="replace").strip())
            except OSError:
                line.set_result("")

        threading.Thread(target=read, daemon=True).start()
    try:
        return _reading[sys.stdin].result(seconds)
    except TimeoutError:
        return ""


def read_line() -> str:
    line = peek_line(None)
    _reading.pop(sys.stdin, None)
    return line
