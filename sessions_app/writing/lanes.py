"""Which of the queued jobs go into the next transaction."""

from collections import deque
from typing import Generic, Protocol, TypeVar

LANE_SHARE = 500
"""Events. One lane adds no more to a transaction, and a job this large gets one of its own."""


class Sized(Protocol):
    size: int
    alone: bool


Job = TypeVar("Job", bound=Sized)


class Lanes(Generic[Job]):
    """Each sender's jobs keep their order, and senders take turns: a flood delays only itself."""

    def __init__(self) -> None:
        self._lanes: dict[object, deque[Job]] = {}
        self._served: list[object] = []

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def add(self, job: Job, lane: object) -> None:
        self._lanes.setdefault(lane, deque()).append(job)

    def take(self, most: int) -> list[Job]:
        """One long job, or short ones of about `most` events in all."""
        # Only now, so that they also go behind whatever has arrived during their transaction.
        for name in self._served:
            if name in self._lanes:
                self._lanes[name] = self._lanes.pop(name)
        self._served = []

        jobs: list[Job] = []
        for name, lane in list(self._lanes.items()):
            if not _is_long(lane[0]):
                jobs += (share := _short_ones(lane))
                most -= sum(job.size for job in share)
            elif not jobs:
                jobs, most = [lane.popleft()], 0
            else:
                continue
            self._served.append(name)
            if not lane:
                del self._lanes[name]
            if most <= 0:
                break
        return jobs


def _is_long(job: Sized) -> bool:
    return job.alone or job.size >= LANE_SHARE


def _short_ones(lane: deque[Job]) -> list[Job]:
    jobs, size = [], 0
    while lane and size < LANE_SHARE and not _is_long(lane[0]):
        jobs.append(job := lane.popleft())
        size += job.size
    return jobs
