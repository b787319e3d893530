"""The order in which threads and processes get SQLite's one write lock.

SQLite keeps no queue. A writer that finds the lock taken sleeps and tries again, and so hardly
ever gets it from one that commits and at once begins again.
"""

import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError

POLL_SECONDS = 0.001
YIELD_SECONDS = 1.0
"""How long another process may be next in line. One that is suspended never moves on."""


class WriteQueue:
    """One for each database in a process. Its threads go in order of arrival."""

    def __init__(self, database: str) -> None:
        self._file = os.open(f"{database}-queue", os.O_CREAT | os.O_RDWR, 0o600)
        self._moved = threading.Condition()
        self._waiting: deque[object] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def join(self, writer: object, seconds: float) -> None:
        """Returns when this writer is first in its process."""
        with self._moved:
            self._waiting.append(writer)
            if not self._moved.wait_for(lambda: self._waiting[0] is writer, seconds):
                raise OperationalError("database is locked")

    def leave(self, writer: object) -> None:
        with self._moved:
            if writer in self._waiting:
                self._waiting.remove(writer)
                self._moved.notify_all()

    @contextmanager
    def next_among_processes(self) -> Iterator[None]:
        """Held while waiting for SQLite's lock, so that its holder cannot take it again first."""
        deadline = time.monotonic() + YIELD_SECONDS
        while not self._try_file_lock() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            fcntl.flock(self._file, fcntl.LOCK_UN)

    def _try_file_lock(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


_queues: dict[str, WriteQueue] = {}
_making = threading.Lock()


def queue_of(database: str) -> WriteQueue:
    with _making:
        if database not in _queues:
            _queues[database] = WriteQueue(database)
        return _queues[database]
