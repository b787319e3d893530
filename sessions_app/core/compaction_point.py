"""The one function that decides where an agent will compact."""

from dataclasses import dataclass
from typing import Literal

PointOrigin = Literal["agent", "observed", "habit"]

OVERSHOOT_PERCENT = 10
"""An agent looks at its fill only between requests, so it may get this far past its point."""


@dataclass(frozen=True, slots=True)
class CompactionPoint:
    tokens: int
    origin: PointOrigin


def choose(
    *, stated: int | None, observed: int | None, habit: int | None, limit: int | None, used: int
) -> CompactionPoint | None:
    """The first that the agent can reach, and has not gone well past."""
    points: dict[PointOrigin, int | None] = (
        {"agent": stated} if stated else {"observed": observed, "habit": habit}
    )
    for origin, tokens in points.items():
        if tokens and tokens <= (limit or tokens) and not is_past(used, tokens):
            return CompactionPoint(tokens, origin)
    return None


def is_past(used: int, point: int) -> bool:
    return used * 100 > point * (100 + OVERSHOOT_PERCENT)
