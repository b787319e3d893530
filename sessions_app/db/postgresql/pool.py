"""A process's connections to PostgreSQL, between one use and the next.

It never refuses a thread: `db/turns.py` limits the requests, and the other threads are few.
Django's pool has one queue, in which the writer would wait behind requests that wait for the
writer, and it reports a database that is away only when its patience ends.
"""

import select
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from psycopg import Connection, OperationalError
from psycopg.pq import TransactionStatus

IDLE_SECONDS = 5.0
"""After this long unused, a connection is left to other processes."""
FULL_SECONDS = 30.0
"""How long to wait while PostgreSQL has no connection to spare."""
RETRY_SECONDS = 0.25

# A refused connection carries no error code.
_FULL = ("too many clients", "too many connections", "connection slots are reserved")


class Pool:
    def __init__(self) -> None:
        self._returned = threading.Condition()
        self._idle: deque[tuple[float, Connection[Any]]] = deque()
        """With the time of their return, oldest first."""

    def take(self, connect: Callable[[], Connection[Any]]) -> Connection[Any]:
        deadline = time.monotonic() + FULL_SECONDS
        connection = self._newest(0)
        while connection is None:
            try:
                return connect()
            except OperationalError as error:
                if time.monotonic() > deadline or not any(sign in str(error) for sign in _FULL):
                    raise
            connection = self._newest(RETRY_SECONDS)
        return connection

    def give_back(self, connection: Connection[Any]) -> None:
        if not (connection.autocommit and is_between_transactions(connection)):
            connection.close()
            return
        with self._returned:
            self._idle.append((now := time.monotonic(), connection))
            self._returned.notify()
            while self._idle and now - self._idle[0][0] > IDLE_SECONDS:
                self._idle.popleft()[1].close()

    def _newest(self, seconds: float) -> Connection[Any] | None:
        with self._returned:
            self._returned.wait_for(lambda: self._idle, seconds)
            while self._idle:
                if not _has_ended(connection := self._idle.pop()[1]):
                    return connection
                connection.close()
        return None


def is_between_transactions(connection: Connection[Any]) -> bool:
    return connection.pgconn.transaction_status == TransactionStatus.IDLE


def _has_ended(connection: Connection[Any]) -> bool:
    """Needs no round trip: PostgreSQL says nothing to an idle connection but goodbye."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))


_pools: dict[str, Pool] = {}


def pool_of(database: str) -> Pool:
    return _pools.get(database) or _pools.setdefault(database, Pool())
