"""When a window will be used up, as a range. `benchmarks/quota_forecast.py` measures it.

A window of hours goes on at its recent pace. A longer one goes on as the last weeks' days did, so
that nights and idle days count for nothing. Neither needs to know the user's time zone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from sessions_app.core.quotas.course import FULL, ROUNDING, Course

HOUR, DAY = 3_600, 86_400
HISTORY = 21 * DAY

_LOOKS_BACK = (20 * 60, HOUR)
_SHORTEST_SPAN = 5 * 60
_RESTING = 30 * 60
_PACE_LASTS = 3 * HOUR
"""How far ahead the recent pace speaks for a long window."""
_PACE_MARGINS = (0.7, 1.75)
_HABIT_MARGINS = (0.5, 1.7)
_IDLE_DAY = 0.15
"""Of the mean day's use."""
_WEIGHT_OF_DAY_BEFORE = 0.7


class RunsOut(NamedTuple):
    earliest: float
    latest: float
    """The reset itself, if the allowance may yet last."""


class _Range(NamedTuple):
    earliest: float
    likely: float
    latest: float


def runs_out(
    course: Course, length: float, earlier: Sequence[Course], now: float
) -> RunsOut | None:
    """None unless that is likely before the reset. `earlier` has the windows of `HISTORY`."""
    reset = course.resets_at
    if course.used >= FULL or now >= reset:
        return None
    found = _at_recent_pace(course, now)
    if length >= DAY:
        soon = found if found and found.likely < now + _PACE_LASTS else None
        found = _by_habit([*earlier, course], now)
        if soon:
            latest = max(soon.latest, found.latest if found else 0)
            found = _Range(min(soon.earliest, (found or soon).earliest), soon.likely, latest)
    if found is None or found.likely >= reset:
        return None
    return RunsOut(found.earliest, min(found.latest, reset))


def _at_recent_pace(course: Course, now: float) -> _Range | None:
    steps = course.steps
    last_fall = max(
        (b.at for a, b in pairwise(steps) if b.percent < a.percent - ROUNDING), default=0
    )
    seen_from = max(steps[0].at, last_fall)
    if now - steps[-1].at > _RESTING or now - seen_from < _SHORTEST_SPAN:
        return None
    starts = [max(now - seconds, seen_from) for seconds in _LOOKS_BACK]
    rises = [course.used - _level(course, start) for start in starts]
    if rises[-1] <= ROUNDING:
        return None
    paces = [max(rise, 0) / (now - start) for rise, start in zip(rises, starts, strict=True)]
    left, pace, (sooner, later) = FULL - course.used, fmean(paces), _PACE_MARGINS
    slowest = max(min(paces), pace / 2)
    earliest = now + max(left - ROUNDING, 0) / max(paces) * sooner
    return _Range(earliest, now + left / pace, now + left / slowest * later)


def _level(course: Course, moment: float) -> float:
    """Between two readings, the figure is taken to have risen evenly."""
    for before, after in pairwise(course.steps):
        if before.at <= moment < after.at:
            part = (moment - before.at) / (after.at - before.at)
            return before.percent + (after.percent - before.percent) * part
    return course.used


def _by_habit(courses: Sequence[Course], now: float) -> _Range | None:
    seen_from = max(min(course.steps[0].at for course in courses), now - HISTORY)
    by_hour: defaultdict[int, float] = defaultdict(float)
    for before, after in (pair for course in courses for pair in pairwise(course.steps)):
        if after.at > seen_from:
            by_hour[int(after.at // HOUR)] += after.percent - before.percent
    by_hour = defaultdict(float, {hour: rise for hour, rise in by_hour.items() if rise > 0})
    if not by_hour or now - seen_from < DAY:
        return None

    habit = _Habit(by_hour, seen_from, now, _blocked_hours(courses, now))
    left, (sooner, later) = FULL - courses[-1].used, _HABIT_MARGINS
    amounts = (max(left - ROUNDING, 0) * sooner, left, left * later + ROUNDING)
    return _Range(*(habit.time_to_use(amount, now, courses[-1].resets_at) for amount in amounts))


def _blocked_hours(courses: Sequence[Course], now: float) -> set[int]:
    """Those in which the allowance was used up, so that resting was no habit."""
    spans = ((c.full_at or now, min(c.resets_at, now)) for c in courses if c.used >= FULL)
    return {hour for began, end in spans for hour in range(int(began // HOUR), int(end // HOUR))}


class _Habit:
    """How much a working day uses, at which hours, and which weekdays are working days."""

    def __init__(
        self, by_hour: dict[int, float], seen_from: float, now: float, blocked: set[int]
    ) -> None:
        shape = [0.0] * 24
        for hour, rise in by_hour.items():
            shape[hour % 24] += rise
        self._shape = [rise / sum(shape) for rise in shape]
        # The user's day is taken to begin in the middle of its quietest hours.
        self._dawn = min(range(24), key=lambda h: sum(shape[(h + n) % 24] for n in range(-4, 5)))

        first, today = (self._day_of(int(moment // HOUR)) for moment in (seen_from, now))
        totals = dict.fromkeys(range(first, today + 1), 0.0)
        for hour, rise in by_hour.items():
            totals[min(self._day_of(hour), today)] += rise
        floor = fmean(totals.values()) * _IDLE_DAY
        usual = fmean(total for total in totals.values() if total > floor)
        # A day that was cut short, or seen only in part, counts only if it was busy even so.
        partial = {first, today, *map(self._day_of, blocked)}
        days = {day: n for day, n in totals.items() if day not in partial or n >= usual / 2}
        busy = {day: n for day, n in days.items() if n > floor}
        busy[today] = max(busy.get(today, 0), self._mean(busy, without=today))
        self._busy_day = self._mean(busy)
        worked: defaultdict[int, list[bool]] = defaultdict(list)
        for day, total in days.items():
            worked[day % 7].append(total > floor)
        overall = fmean(total > floor for total in days.values())
        self._chance = [fmean(worked[weekday] or [overall]) for weekday in range(7)]
        self._working_today = today if totals[today] > floor else None

    def time_to_use(self, amount: float, now: float, until: float) -> float:
        for began, end, rate in self._hours(now, until):
            if rate and amount <= rate * (end - began):
                return began + amount / rate
            amount -= rate * (end - began)
        return until

    def _hours(self, now: float, until: float) -> Iterator[tuple[float, float, float]]:
        for hour in range(int(now // HOUR), int(until // HOUR) + 1):
            day = self._day_of(hour)
            chance = 1 if day == self._working_today else self._chance[day % 7]
            rate = self._busy_day * chance * self._shape[hour % 24] / HOUR
            yield max(hour * HOUR, now), (hour + 1) * HOUR, rate

    def _day_of(self, hour: int) -> int:
        return (hour - self._dawn) // 24

    @staticmethod
    def _mean(totals: dict[int, float], without: int | None = None) -> float:
        """The later days count for more."""
        values = [total for day, total in sorted(totals.items(), reverse=True) if day != without]
        weights = [_WEIGHT_OF_DAY_BEFORE**n for n in range(len(values))]
        return fmean(values, weights) if values else 0
