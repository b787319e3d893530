"""How many more turns fit. `docs/attention.md` has the method and how often it holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, stdev

FEWEST_TURNS = 4
TURNS_KEPT = 21
RECENT_TURNS = 3
MOST_TURNS_LEFT = 999
SPREAD = 1.7
"""Standard errors on either side."""
DRIFT = 0.15
"""Allowance for a change of pace, which past turns cannot show."""


@dataclass(frozen=True, slots=True)
class TurnsLeft:
    low: int
    high: int


def turns_left(fills: Sequence[int], used: int | None, limit: int | None) -> TurnsLeft | None:
    """`fills` are the fills at which the recent turns ended."""
    if len(fills) < FEWEST_TURNS or used is None or limit is None:
        return None
    if used >= limit:
        return TurnsLeft(0, 0)
    growths = [after - before for before, after in pairwise(fills)]
    if (pace := fmean(growths)) <= 0:
        return None
    room, lately = limit - used, fmean(growths[-RECENT_TURNS:])
    # The pace is estimated from few turns, and the turns to come will scatter around it.
    error = stdev(growths) / pace * math.sqrt(1 / len(growths) + 1 / max(room / pace, 1))
    factor = math.exp(min(math.hypot(SPREAD * error, DRIFT), 2))
    # Being warned too early costs less than too late, so a quickening counts at once.
    low, high = room / max(pace, lately) / factor, room / pace * factor
    return TurnsLeft(min(int(low), MOST_TURNS_LEFT), min(int(high), MOST_TURNS_LEFT))
