"""Small parts for the server's long-running tasks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sized
from contextlib import suppress

from sessions_app.db.errors import Unavailable

log = logging.getLogger(__name__)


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
            async with asyncio.timeout(seconds):
                await wake.wait()


async def work_through(
    queue: Sized, step: Callable[[], Awaitable[object]], seconds: float, wake: asyncio.Event
) -> None:
    """As `repeat`, but while the queue is empty it runs only when woken."""

    async def when_queued() -> None:
        while not queue:
            await wake.wait()
            wake.clear()
        await step()

    await repeat(when_queued, seconds, wake)
