"""Geometry of the charts by day. Coordinates are percentages of the plot."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from sessions_app.pages.chart import round_step

_MOST_LABELS = 5
_WIDEST_BAR = 9.0


@dataclass(frozen=True, slots=True)
class Column:
    label: str
    href: str
    parts: Mapping[str, float]
    """Stacked from the bottom, by CSS class."""
    caption: str


class Bars:
    def __init__(
        self, columns: Sequence[Column], tick_text: Callable[[float], str], top: float = 0
    ) -> None:
        self._columns = columns
        self._tick_text = tick_text
        peak = top or max(sum(column.parts.values()) for column in columns) or 1
        self._step = round_step(peak * 1000 / 4) / 1000
        self._steps = math.ceil(peak / self._step)

    @property
    def ticks(self) -> list[dict[str, object]]:
        values = (n * self._step for n in range(self._steps + 1))
        return [{"y": self._y(value), "text": self._tick_text(value)} for value in values]

    @property
    def placed(self) -> list[dict[str, object]]:
        slot, every = 100 / len(self._columns), math.ceil(len(self._columns) / _MOST_LABELS)
        width = min(slot * 0.72, _WIDEST_BAR)
        return [
            {
                "column": column,
                "left": round(n * slot, 3),
                "slot": round(slot, 3),
                "x": round((n + 0.5) * slot - width / 2, 3),
                "width": round(width, 3),
                "middle": round((n + 0.5) * slot, 3),
                "is_labelled": n % every == every // 2,
                "segments": self._segments(column),
            }
            for n, column in enumerate(self._columns)
        ]

    def _segments(self, column: Column) -> list[dict[str, object]]:
        tops = accumulate(column.parts.values())
        return [
            {"kind": kind, "y": self._y(top), "height": round(100 - self._y(value), 3)}
            for (kind, value), top in zip(column.parts.items(), tops, strict=True)
            if value
        ]

    def _y(self, value: float) -> float:
        return round(100 - value / (self._step * self._steps) * 100, 3)
