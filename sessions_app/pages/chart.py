"""Geometry of the chart of fill over time. Coordinates are percentages of the plot."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from typing import cast

from django.utils.safestring import SafeString, mark_safe

_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
_DAY = 86400
_MOST_TICKS = 5
_LABEL_HEIGHT = 10
_HOVER = (
    '<g class="hover"{choice}><rect x="{x}%" width="{width}%" height="100%"/>'
    '<circle cx="{x}%" cy="{y}%" r="4"/><text class="readout" y="100%" dy="38">'
    '{point.used:,}{limit} tokens at <tspan data-time="second" datetime="{at}"></tspan></text></g>'
)


@dataclass(frozen=True, slots=True)
class Point:
    at: datetime
    used: int | None
    limit: int | None


@dataclass(frozen=True, slots=True)
class Mark:
    at: datetime
    kind: str
    label: str


class Chart:
    def __init__(
        self,
        points: list[Point],
        marks: list[Mark],
        compacts_at: int | None = None,
        layers: dict[str, list[int | None]] | None = None,
    ) -> None:
        """`layers` has, from the lowest up, the height of each category's top at each point."""
        self._layers = layers or {}
        self._compacts_at = compacts_at
        self._points = points
        self._marks = marks
        self._places: dict[datetime, float] = {}
        self._start = points[0].at
        span = max([points[-1].at, *(mark.at for mark in marks)]) - self._start
        # A little room on the right, so that the newest reading has some width.
        self._span = max(span, timedelta(seconds=1)) * 1.04
        # An earlier, far larger limit runs off the top instead of flattening the line.
        peak = max(points[-1].limit or compacts_at or 0, *(point.used or 0 for point in points), 1)
        peak = max([peak, *(p.limit for p in points if p.limit and p.limit <= 4 * peak)])
        self._step = round_step(peak / 4)
        self._top = peak * 1.12

    @property
    def fill_line(self) -> str:
        return self._steps([(point.at, point.used) for point in self._points])

    @property
    def fill_area(self) -> str:
        return self._area([point.used for point in self._points])

    @property
    def layers(self) -> list[tuple[str, str]]:
        """Highest first, since each is drawn down to the axis and covered by the next."""
        return [(name, self._area(tops)) for name, tops in reversed(self._layers.items())]

    @property
    def limit_line(self) -> str:
        return self._steps([(point.at, point.limit) for point in self._points])

    @property
    def limit_label(self) -> dict[str, object] | None:
        limit = self._points[-1].limit
        return {"y": self._y(limit), "tokens": limit} if limit else None

    @property
    def compaction_line(self) -> dict[str, object] | None:
        """Only the present point is known, so it reaches back as far as the present limit."""
        if not self._compacts_at:
            return None
        limit = self._points[-1].limit
        *_, first = takewhile(lambda point: point.limit == limit, reversed(self._points))
        tokens, y = self._compacts_at, self._y(self._compacts_at)
        is_crowded = limit is not None and y - self._y(limit) < _LABEL_HEIGHT
        return {"x": self._x(first.at), "y": y, "tokens": tokens, "is_crowded": is_crowded}

    @property
    def token_ticks(self) -> list[dict[str, object]]:
        values = range(0, int(self._top) + 1, self._step)
        return [{"y": self._y(value), "tokens": value} for value in values]

    @property
    def time_ticks(self) -> list[dict[str, object]]:
        seconds = self._span.total_seconds()
        days = math.ceil(seconds / _MOST_TICKS / _DAY) * _DAY
        step = next((s for s in _TIME_STEPS if seconds / s <= _MOST_TICKS), days)
        style = "date" if step >= _DAY else "minute" if step >= 60 else "second"
        first = math.ceil(self._start.timestamp() / step) * step
        moments = [datetime.fromtimestamp(first + n * step, UTC) for n in range(_MOST_TICKS + 1)]
        ticks = [(self._x(at), at) for at in moments]
        return [{"x": x, "at": at, "style": style} for x, at in ticks if 3 <= x <= 95]

    @property
    def marks(self) -> list[dict[str, object]]:
        return [{"x": max(self._x(mark.at), 0), "mark": mark} for mark in self._marks]

    @property
    def mark_kinds(self) -> list[str]:
        return sorted({mark.kind for mark in self._marks})

    @property
    def hover_columns(self) -> list[dict[str, object]]:
        edges = pairwise([*(self._x(point.at) for point in self._points), 100.0])
        return [
            {"x": left, "width": round(right - left, 2), "y": self._y(point.used), "point": point}
            for point, (left, right) in zip(self._points, edges, strict=True)
            if point.used is not None and right > left
        ]

    def hover_marks(self, *, can_be_chosen: bool) -> SafeString:
        """`hover_columns` as SVG. They are most of a page, and too slow in a template."""
        drawn = []
        for column in self.hover_columns:
            point = cast(Point, column["point"])
            at, limit = point.at.isoformat(), f" of {point.limit:,}" if point.limit else ""
            choice = f' data-at="{at}"' if can_be_chosen else ""
            drawn.append(_HOVER.format(**column, at=at, limit=limit, choice=choice))
        return mark_safe("".join(drawn))  # Only numbers and times.

    def _area(self, heights: list[int | None]) -> str:
        values = [(point.at, height) for point, height in zip(self._points, heights, strict=True)]
        first = next(at for at, height in values if height is not None)
        known = [(at, height or 0) for at, height in values if at >= first]
        return f"{self._steps([*known])}V100H{self._x(first)}Z"

    def _x(self, at: datetime) -> float:
        if (x := self._places.get(at)) is None:
            x = self._places[at] = round((at - self._start) / self._span * 100, 2)
        return x

    def _y(self, tokens: int) -> float:
        return round(max(100 - tokens / self._top * 100, -5), 2)

    def _steps(self, values: list[tuple[datetime, int | None]]) -> str:
        """A value holds until the next, and an unknown one leaves a gap."""
        path, previous = [], None
        for at, value in values:
            if value == previous:
                continue
            if previous is not None:
                path.append(f"H{self._x(at)}")
            if value is not None:
                move = "V" if previous is not None else f"M{self._x(at)} "
                path.append(f"{move}{self._y(value)}")
            previous = value
        return "".join(path) + ("H100" if previous is not None else "")


def round_step(rough: float) -> int:
    magnitude: int = 10 ** max(math.floor(math.log10(rough)), 0)
    return next(n * magnitude for n in (1, 2, 5, 10) if n * magnitude >= rough * 0.8)
