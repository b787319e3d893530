import time

SAVED_SECONDS = 2.0
"""An allowance that goes unused adds up for this long, so that a short burst waits for nothing."""


class Allowance:
    """A share of one core's time."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._spent_until = -float("inf")

    @property
    def is_left(self) -> bool:
        return self._spent_until <= time.monotonic()

    def spend(self, seconds: float) -> None:
        since = max(self._spent_until, time.monotonic() - SAVED_SECONDS)
        self._spent_until = since + seconds / self._share
