"""How many HTTP requests use the database at once.

Each has a thread, and so a connection, of its own. Those beyond the limit wait. The writer and the
`DatabaseThread`s take no turn, so a request may wait for them while it holds one.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper

AT_ONCE = 10
WAIT_SECONDS = 60.0

_free = threading.BoundedSemaphore(AT_ONCE)


class _Turn:
    """One request's. It may be taken and ended several times."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_held = self._is_over = False

    def take(self) -> None:
        if self._is_held:
            return
        if not _free.acquire(timeout=WAIT_SECONDS):
            raise OperationalError("too many requests are waiting for it")
        with self._lock:
            if self._is_held or self._is_over:
                _free.release()
            else:
                self._is_held = True

    def end(self, *, for_good: bool = False) -> None:
        with self._lock:
            self._is_over |= for_good
            if self._is_held:
                self._is_held = False
                _free.release()


_turn: ContextVar[_Turn | None] = ContextVar("turn", default=None)


@contextmanager
def as_request() -> Iterator[None]:
    """However the request ends, its turn does too."""
    outer = _turn.set(turn := _Turn())
    try:
        yield
    finally:
        turn.end(for_good=True)
        _turn.reset(outer)


def step_aside() -> None:
    """For a request that is about to wait for something else. Its next query takes a new turn."""
    if _turn.get() and not connection.in_atomic_block:
        connection.close()


class TakesTurns(BaseDatabaseWrapper):
    def connect(self) -> None:
        if turn := _turn.get():
            turn.take()
        super().connect()

    def close(self) -> None:
        try:
            super().close()
        finally:
            if turn := _turn.get():
                turn.end()
