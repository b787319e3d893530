"""The categories under each point of the chart, from the requests nearest to it."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate

from sessions_app.core.composition import CATEGORIES, SLIGHT
from sessions_app.core.shares import in_proportion
from sessions_app.ledger.analysis import Analysis
from sessions_app.pages.chart import Point
from sessions_app.pages.contents import NAMES


def layers_of(points: Sequence[Point], analysis: Analysis) -> dict[str, list[int | None]]:
    """For each category that ever shows, the height of its top at each point."""
    ends = [*(point.at for point in points[1:]), points[-1].at]
    stacks = [_stack(point, end, analysis) for point, end in zip(points, ends, strict=True)]
    shown = [name for name in NAMES if any(stack.get(name) for stack in stacks)]
    tops = [list(accumulate(stack.get(name, 0) for name in shown)) for stack in stacks]
    return {
        name: [None if p.used is None else top[n] for p, top in zip(points, tops, strict=True)]
        for n, name in enumerate(shown)
    }


def _stack(point: Point, end: datetime, analysis: Analysis) -> dict[str, int]:
    """A point may stand for a stretch of readings, of which it is the peak."""
    used, first = point.used or 0, max(analysis.steps_until(point.at) - 1, 0)
    candidates = analysis.stacks[first : analysis.steps_until(end)]
    nearest = min(candidates, key=lambda stack: abs(sum(stack) - used), default=())
    stack = dict(zip(CATEGORIES, nearest, strict=False))
    if sum(nearest) > used * (1 + SLIGHT):  # It fell, and the next request will say to what.
        stack = {"baseline": stack["baseline"]} if stack["baseline"] <= used else {}
    elif sum(nearest) > used:
        stack = dict(zip(CATEGORIES, in_proportion(used, nearest), strict=True))
    return stack | {"unexplained": stack.get("unexplained", 0) + used - sum(stack.values())}
