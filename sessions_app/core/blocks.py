"""Covering a period with the fewest blocks of time. All times are quarter-hours since 1970.

A block's start is a multiple of its span, and each span divides the next larger.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

HOUR, DAY = 4, 96


@dataclass(slots=True)
class Cover:
    starts: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Of its blocks, by span."""
    rest: list[range] = field(default_factory=list)
    """What no block covers, in order."""

    @property
    def extent(self) -> tuple[int, int]:
        """The first and the last moment at which a block, or a quarter of the rest, starts."""
        ends = [some[n] for some in (*self.starts.values(), *self.rest) for n in (0, -1)]
        return min(ends), max(ends)


def cover(stretches: Iterable[range], spans: Sequence[int], stale_days: Collection[int]) -> Cover:
    """No block crosses the end of a stretch, or touches a stale day. `spans` rise."""
    found, least = Cover(), spans[0]
    for stretch in stretches:
        at = stretch.start
        while at < stretch.stop:
            fitting = (n for n in reversed(spans) if at % n == 0 and at + n <= stretch.stop)
            if span := next((n for n in fitting if is_fresh(at, n, stale_days)), 0):
                found.starts[span].append(at)
                at += span
                continue
            first = found.rest.pop().start if found.rest and found.rest[-1].stop == at else at
            at = min(start_of(at, least) + least, stretch.stop)
            found.rest.append(range(first, at))
    return found


def start_of(quarter: int, span: int) -> int:
    return quarter - quarter % span


def is_fresh(start: int, span: int, stale_days: Collection[int]) -> bool:
    first, last = start // DAY, (start + span - 1) // DAY
    return not any(first <= day <= last for day in stale_days)
