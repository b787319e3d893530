"""Queries from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection

from sessions_app.db.errors import Unavailable, hang_up

Value = TypeVar("Value")


class DatabaseThread:
    """A thread that has a database connection to itself while it works.

    Channels runs every consumer's queries on one shared thread, where one slow call stalls all.
    """

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=f"ullage-{name}")

    async def call(self, work: Callable[[], Value]) -> Value:
        return await asyncio.wrap_future(self._thread.submit(self._run, work))

    def wait_for(self, work: Callable[[], Value], seconds: float | None = None) -> Value:
        queued = self._thread.submit(self._run, work)
        try:
            return queued.result(seconds)
        finally:
            queued.cancel()

    @staticmethod
    def _run(work: Callable[[], Value]) -> Value:
        try:
            return work()
        except (OperationalError, InterfaceError) as error:
            raise Unavailable(hang_up(error)) from None
        finally:
            # Most of these threads are idle most of the time, and PostgreSQL has few connections.
            if rest := getattr(connection, "rest", None):
                rest()
