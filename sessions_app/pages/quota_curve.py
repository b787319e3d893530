"""Geometry of a quota window's curve. Coordinates are percentages of the plot."""

from datetime import datetime

from sessions_app.core.quotas.course import FULL
from sessions_app.core.quotas.forecast import DAY
from sessions_app.ledger.quotas.gauges import QuotaGauge
from sessions_app.models.quotas import from_seconds


class Curve:
    def __init__(self, gauge: QuotaGauge) -> None:
        self._gauge, self._course = gauge, gauge.window.course
        self._end = self._course.resets_at
        self._start = self._end - gauge.quota.seconds
        self._top = max(FULL, self._course.peak)

    @property
    def ticks(self) -> list[tuple[float, int]]:
        return [(self._y(percent), percent) for percent in (0, 50, FULL)]

    @property
    def times(self) -> list[tuple[float, datetime, str]]:
        """Each with its place, and the end of its text that stands there."""
        anchors = {self._start: "start", (self._start + self._end) / 2: "middle", self._end: "end"}
        return [(self._x(at), from_seconds(at), anchor) for at, anchor in anchors.items()]

    @property
    def time_style(self) -> str:
        return "date" if self._end - self._start > 2 * DAY else "near"

    @property
    def line(self) -> str:
        """It ends at the last reading, since nothing later is known."""
        first, *later = self._course.steps
        steps = "".join(f"H{self._x(step.at)}V{self._y(step.percent)}" for step in later)
        return f"M{self._x(first.at)} {self._y(first.percent)}{steps}H{self.last[0]}"

    @property
    def area(self) -> str:
        return f"{self.line}V100H{self._x(self._course.steps[0].at)}Z"

    @property
    def last(self) -> tuple[float, float]:
        return self._x(self._course.as_of), self._y(self._course.used)

    @property
    def even_pace(self) -> str:
        return f"M0 100L100 {self._y(FULL)}"

    @property
    def forecast(self) -> str:
        if (out := self._gauge.runs_out) is None:
            return ""
        earliest, latest = (self._x(moment.timestamp()) for moment in (out.earliest, out.latest))
        return f"M{self.now} {self.last[1]}L{earliest} {self._y(FULL)}H{latest}Z"

    @property
    def now(self) -> float | None:
        return None if self._gauge.has_reset else self._x(self._gauge.minute)

    def _x(self, at: float) -> float:
        return round(min(max((at - self._start) / (self._end - self._start), 0), 1) * 100, 2)

    def _y(self, percent: float) -> float:
        return round(100 - percent / self._top * 100, 2)
