"""How many more turns fit. `docs/attention.md` has the method and how often it holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

FEWEST_TURNS = 4
TURNS_KEPT = 21
RECENT_TURNS = 3
MOST_TURNS_LEFT = 999
SPREAD = 1.7
"""Standard errors on either side."""
DRIFT = 0.15
"""Allowance for a change of pace, which past turns cannot show."""
TYPICAL_GROWTH, TYPICAL_SHARE = 7_000, 0.04
"""A turn of a real coding session in tokens, and at most this share of a smaller window."""


@dataclass(frozen=True, slots=True)
class TurnsLeft:
    low: int
    high: int


@dataclass(frozen=True, slots=True)
class Tuning:
    """What `benchmarks/real_turns.py` fits. None of it matters where growth is even."""

    most_above: float = 1.2
    """How far the range may reach above the estimate, on a log scale."""
    most_below: float = 1.5
    """Further, since one large turn can use up all the room."""
    typical_turns: int = 8
    """How many typical turns, at most, are averaged in with the session's own."""


TUNING = Tuning()


def turns_left(
    fills: Sequence[int], used: int | None, limit: int | None, tuning: Tuning = TUNING
) -> TurnsLeft | None:
    """`fills` are the fills at which the recent turns ended."""
    if len(fills) < FEWEST_TURNS or used is None or limit is None:
        return None
    if used >= limit:
        return TurnsLeft(0, 0)
    growths = [after - before for before, after in pairwise(fills)]
    if (pace := fmean(growths)) <= 0:
        return None
    room, count = limit - used, len(growths)
    scatter = math.sqrt(sum((growth - pace) ** 2 for growth in growths) / (count - 1))
    # The pace is estimated from few turns, and the turns to come will scatter around it.
    doubt = SPREAD * scatter / pace * math.sqrt(1 / count + 1 / max(room / pace, 1))
    # The less a session's own turns say, the more it is taken to be like other sessions.
    typical = min(TYPICAL_GROWTH, limit * TYPICAL_SHARE)
    weight = min(doubt, 1) * tuning.typical_turns
    pace = (pace * count + typical * weight) / (count + weight)
    # Being warned too early costs less than too late, so a quickening counts at once.
    fastest, reach = max(pace, fmean(growths[-RECENT_TURNS:])), math.hypot(doubt, DRIFT)
    low = room / fastest / math.exp(min(reach, tuning.most_below))
    high = room / pace * math.exp(min(reach, tuning.most_above))
    return TurnsLeft(min(int(low), MOST_TURNS_LEFT), min(int(high), MOST_TURNS_LEFT))
