"""Freeing what ended requests and sockets leave behind.

Each leaves up to 25 KB in reference cycles, in Twisted, Daphne and Django. Daphne holds on to them
for another second, so they outlive the quick collections, and the server makes full ones rare.
"""

import gc
import time

EVERY = 400
"""Connections and requests."""
REST_FACTOR = 50
"""A collection stops every thread, so it may take only this fraction of the time."""


class Collector:
    def __init__(self) -> None:
        self._owed = 0
        self._not_before = 0.0

    def count_one(self) -> None:
        self._owed += 1
        if self._owed >= EVERY and time.monotonic() >= self._not_before:
            began = time.thread_time()
            gc.collect()
            self._owed = 0
            self._not_before = time.monotonic() + REST_FACTOR * (time.thread_time() - began)
