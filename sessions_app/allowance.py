"""Keeping background work to a share of the processor."""

import asyncio
import time

SAVED_SECONDS = 2.0
"""An allowance that goes unused adds up for this long, so that a short burst waits for nothing."""


BUSY = 0.55
"""Of a core. Threads take turns at one interpreter, so beyond this every meter begins to lag."""


class Allowance:
    """A share of one core's time."""

    def __init__(self, share: float, when_busy: float | None = None) -> None:
        self._share, self._when_busy = share, when_busy or share
        self._measured = time.monotonic(), time.process_time()
        self._is_busy = False
        self._spent_until = -float("inf")

    @property
    def is_left(self) -> bool:
        return self._spent_until <= time.monotonic()

    async def rest_after(self, seconds: float) -> None:
        self.spend(seconds)
        await asyncio.sleep(self._spent_until - time.monotonic())

    def spend(self, seconds: float) -> None:
        since = max(self._spent_until, time.monotonic() - SAVED_SECONDS)
        self._spent_until = since + seconds / self._share_now()

    def _share_now(self) -> float:
        now, used = time.monotonic(), time.process_time()
        if (passed := now - self._measured[0]) > 0.5:
            self._is_busy = (used - self._measured[1]) / passed > BUSY
            self._measured = now, used
        return self._when_busy if self._is_busy else self._share
