"""Small parts for the server's long-running tasks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from django.db import Error, connection

log = logging.getLogger(__name__)

Value = TypeVar("Value")


class Reader:
    """A thread with its own database connection.

    Channels runs every consumer's queries on one shared thread, where one slow call stalls all.
    """

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=f"ullage-{name}")

    async def call(self, work: Callable[[], Value]) -> Value:
        return await asyncio.wrap_future(self._thread.submit(self._run, work))

    @staticmethod
    def _run(work: Callable[[], Value]) -> Value:
        try:
            return work()
        except Error:
            connection.close()
            raise


class Tasks:
    """Keeps tasks alive until they end, and logs those that fail."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[object]] = set()

    def start(self, work: Coroutine[object, object, object]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[object]) -> None:
        self._running.discard(task)
        if not task.cancelled() and task.exception():
            log.error("a background task failed", exc_info=task.exception())


async def repeat(
    step: Callable[[], Awaitable[None]], seconds: float, wake: asyncio.Event | None = None
) -> None:
    """Run `step` for ever: every `seconds`, or sooner when woken."""
    wake = wake or asyncio.Event()
    while True:
        wake.clear()
        try:
            await step()
        except Exception:
            log.exception("a background step failed and will be tried again")
            await asyncio.sleep(1)
        with suppress(TimeoutError):
            await asyncio.wait_for(wake.wait(), seconds)
