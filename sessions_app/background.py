"""Small parts for the server's long-running tasks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)

Value = TypeVar("Value")


class Unavailable(Exception):
    """The work was not done, and may be asked for again."""


def hang_up(error: Exception) -> str:
    """Close this thread's connection, so that its next work opens another. Returns the cause."""
    connection.close()
    first_line = str(error).partition("\n")[0]
    return f"the database is unavailable ({first_line})"


class Reader:
    """A thread with its own database connection.

    Channels runs every consumer's queries on one shared thread, where one slow call stalls all.
    """

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=f"ullage-{name}")

    async def call(self, work: Callable[[], Value]) -> Value:
        return await asyncio.wrap_future(self._thread.submit(self._run, work))

    def wait_for(self, work: Callable[[], Value]) -> Value:
        return self._thread.submit(self._run, work).result()

    @staticmethod
    def _run(work: Callable[[], Value]) -> Value:
        try:
            return work()
        except (OperationalError, InterfaceError) as error:
            raise Unavailable(hang_up(error)) from None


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
        if not task.cancelled() and (error := task.exception()):
            log_failure(error)


def log_failure(error: BaseException) -> None:
    trace = None if isinstance(error, Unavailable) else error
    log.error("background work failed: %s", error, exc_info=trace)


async def repeat(
    step: Callable[[], Awaitable[object]], seconds: float, wake: asyncio.Event | None = None
) -> None:
    """Run `step` for ever: every `seconds`, or sooner when woken."""
    wake = wake or asyncio.Event()
    while True:
        wake.clear()
        try:
            await step()
        except Exception as error:
            log_failure(error)
            await asyncio.sleep(1)
        with suppress(TimeoutError):
            await asyncio.wait_for(wake.wait(), seconds)
