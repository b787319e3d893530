"""How one window filled, from its readings in the order of their times.

Idle sessions repeat old figures, so a fall counts only where one session reported both.
It is stored as JSON, so a new field goes last, with a default.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

FULL = 100
SAME_RESET = 300
"""Reset times this close name one window."""
ROUNDING = 1.0
"""Providers give whole percents, so an unchanged figure may hide this much."""
NO_SESSION = ""

_OVERTAKEN = 600
_OUT_OF_SIGHT = 7 * 86_400
_MANY_STEPS, _MOST_STEPS, _SMALL_STEP = 300, 1_500, 0.5


class Reading(NamedTuple):
    at: float
    percent: float
    reporter: str
    resets_at: float


class Step(NamedTuple):
    """The figure changed."""

    at: float
    percent: float
    unchanged_until: dict[str, float]
    """Before a large rise: when each reporter last confirmed the figure before it."""


@dataclass
class Course:
    steps: list[Step] = field(default_factory=list)
    as_of: float = 0
    resets_at: float = 0
    newest: Reading | None = None
    said: dict[str, float] = field(default_factory=dict)
    """Each reporter's last figure."""
    unchanged_until: dict[str, float] = field(default_factory=dict)
    rival: float | None = None
    """A lower figure that did not count, though it moved as no idle session's does."""
    fell_from: float | None = None
    """A new session in an idle process begins by repeating this."""

    @property
    def used(self) -> float:
        return self.steps[-1].percent if self.steps else 0

    @property
    def peak(self) -> float:
        return max(step.percent for step in self.steps)

    @property
    def full_at(self) -> float | None:
        return next((step.at for step in self.steps if step.percent >= FULL), None)

    def used_at(self, moment: float) -> float:
        """Before its first reading, that reading's figure."""
        after = bisect_right(self.steps, moment, key=lambda step: step.at)
        return self.steps[max(after - 1, 0)].percent

    def follow(self, reading: Reading) -> None:
        """It must not sort before `newest`."""
        at, percent, reporter, _ = self.newest = reading
        before, self.said[reporter] = self.said.get(reporter), percent
        drop = 0 if before is None else before - percent
        # Parallel replies can leave a session that is behind one point further behind.
        fell = reporter != NO_SESSION and drop > (0 if before == self.used else ROUNDING)
        is_repeat = percent == (self.fell_from if before is None else before)
        if self.steps and percent == self.used:
            self.unchanged_until[reporter] = at
        elif not self.steps or fell or (percent > self.used and not is_repeat):
            if self.used - percent > ROUNDING:
                self.fell_from = self.used
            self._step(at, percent)
        else:
            if drop > ROUNDING or (drop < 0 and at - self.as_of > _OVERTAKEN):
                self.rival = percent
            return
        self.as_of, self.resets_at, self.rival = at, reading.resets_at, None

    def _step(self, at: float, percent: float) -> None:
        steps = self.steps
        # A sender with many decimals would otherwise add one for each request.
        is_small = len(steps) > _MANY_STEPS and abs(percent - steps[-2].percent) < _SMALL_STEP
        if is_small or len(steps) > _MOST_STEPS:
            steps.pop()
            self.unchanged_until = {}
        is_large = percent - self.used > ROUNDING
        steps.append(Step(at, percent, self.unchanged_until if is_large else {}))
        self.unchanged_until = {}


def began_in_sight(course: Course, length: float, before: Course | None) -> float | None:
    """When it was last known to be empty. None if its first figure may be anyone's doing."""
    if before is None:
        return None
    last_change, start = before.steps[-1].at, course.resets_at - length
    if start - before.resets_at > _OUT_OF_SIGHT:
        return None
    if last_change > start + SAME_RESET and before.used:
        return None  # They overlap, so the reset was moved.
    return min(max(last_change, start - SAME_RESET), course.steps[0].at)
