"""The thread that carries a reporter's events to the server, in order and at least once."""

import logging
import random
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice, takewhile

from ullage import wire
from ullage.client.connection import Connection
from ullage.client.home import Address
from ullage.client.spool import Spool

log = logging.getLogger("ullage")

MAX_QUEUED_EVENTS = 100_000
FIRST_RETRY, LAST_RETRY = 0.2, 5.0
IDLE_CHECK = 2.0
WARNING_GAP = 60.0


class BackgroundSender:
    def __init__(
        self,
        find_address: Callable[[], Address],
        source: str,
        spool: Spool,
        on_reconnect: Callable[[], None],
    ) -> None:
        self._find_address = find_address
        self._source = source
        self._spool = spool
        self._on_reconnect = on_reconnect
        self._connection: Connection | None = None
        self._warned: dict[str, float] = {}
        self.dropped = 0

        self._spooling = threading.Lock()
        self._changed = threading.Condition()
        # An event leaves the queue only once it is acknowledged or on disk.
        self._queue: deque[str] = deque()
        self._spool_has_events = True
        self._away = False
        self._retry_now = False
        self._failed_since_asked = False
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="ullage-sender", daemon=True)
        self._thread.start()

    def put(self, event: str) -> None:
        with self._changed:
            if len(self._queue) < MAX_QUEUED_EVENTS:
                self._queue.append(event)
                self._changed.notify_all()
                return
        self._drop(1, "they are reported faster than they can be sent")

    def flush(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(self._delivered, timeout)

    def stop(self, timeout: float) -> bool:
        with self._changed:
            # The server may be back since the last attempt, so there is always one more.
            self._retry_now, self._failed_since_asked = True, False
            self._changed.wait_for(lambda: self._delivered() or self._failed_since_asked, timeout)
            delivered = self._delivered()
            self._stopped = True
            self._changed.notify_all()
        if not self._move_to_spool():
            self._drop(len(self._queue), "the server is away and the spool cannot be written")
        if delivered:
            self._thread.join(1)
        return delivered

    def _delivered(self) -> bool:
        return not self._queue and not self._spool_has_events

    def _run(self) -> None:
        delay = FIRST_RETRY
        while not self._stopped:
            try:
                self._send_next()
                delay = FIRST_RETRY
            # Whatever went wrong, the host must not see it and the events must be kept.
            except Exception as error:
                self._warn(f"cannot report ({error}); events are kept and will be sent later")
                self._hang_up()
                self._wait_offline(delay * random.uniform(0.7, 1))
                delay = min(delay * 2, LAST_RETRY)
        self._hang_up()

    def _send_next(self) -> None:
        if self._spool_has_events:
            self._send_spooled()
            return
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._stopped, IDLE_CHECK)
            events = list(islice(self._queue, wire.MAX_FRAME_EVENTS))
        if events:
            self._forget(self._connected().deliver(self._source, events))
        elif not self._stopped and (self._connection or self._away):
            self._connected()

    def _send_spooled(self) -> None:
        try:
            rows = self._spool.oldest(wire.MAX_FRAME_EVENTS)
        except (OSError, sqlite3.Error) as error:
            self._warn(f"cannot read the spool ({error})")
            rows = []
        if not rows:
            with self._changed:
                self._spool_has_events = False
                self._changed.notify_all()
            return
        source = rows[0].source
        events = [row.event for row in takewhile(lambda row: row.source == source, rows)]
        count = self._connected().deliver(source, events)
        self._spool.discard_through(rows[count - 1].position)

    def _connected(self) -> Connection:
        if self._connection is None or not self._connection.is_open:
            reconnecting = self._connection is not None or self._away
            self._hang_up()
            self._retry_now = False
            self._connection = Connection(self._find_address())
            self._away = False
            if reconnecting:
                self._on_reconnect()
        return self._connection

    def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _wait_offline(self, seconds: float) -> None:
        """Move events to disk as they come, until it is time to try the server again."""
        retry_at = time.monotonic() + seconds
        with self._changed:
            self._away = True
            self._failed_since_asked = not self._retry_now
            self._changed.notify_all()
        while not (self._stopped or self._retry_now) and time.monotonic() < retry_at:
            self._move_to_spool()
            time.sleep(0.1)

    def _move_to_spool(self) -> bool:
        with self._spooling:
            with self._changed:
                events = list(self._queue)
            if not events:
                return True
            try:
                evicted = self._spool.append(self._source, events)
            except (OSError, sqlite3.Error) as error:
                self._warn(f"cannot write the spool ({error})")
                return False
            self._spool_has_events = True
            self._forget(len(events))
            if evicted:
                self._drop(evicted, "the spool is full, so the oldest go first")
        return True

    def _forget(self, count: int) -> None:
        with self._changed:
            for _ in range(min(count, len(self._queue))):
                self._queue.popleft()
            self._changed.notify_all()

    def _drop(self, count: int, cause: str) -> None:
        self.dropped += count
        self._warn(f"dropping events: {cause}")

    def _warn(self, message: str) -> None:
        now = time.monotonic()
        if now - self._warned.get(message, -WARNING_GAP) >= WARNING_GAP:
            self._warned[message] = now
            log.warning("%s", message)
