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
SPREAD = 2.5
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
    """What `benchmarks/forecast.py` fits. All but `spread` matter only where growth is uneven."""

    spread: float = SPREAD
    widest: float = 1.0
    """The most that the range reaches to either side, on a log scale."""
    lean: float = 0.3
    """How much further the low end reaches, since one large turn can use up all the room."""
    typical_turns: int = 4
    """How many typical turns are averaged in with the session's own."""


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
    error = scatter / pace * math.sqrt(1 / count + 1 / max(room / pace, 1))
    doubt = min(tuning.spread * error / tuning.widest, 1)
    # The less a session's own turns say, the more it is taken to be like other sessions.
    typical, weight = min(TYPICAL_GROWTH, limit * TYPICAL_SHARE), doubt * tuning.typical_turns
    pace = (pace * count + typical * weight) / (count + weight)
    reach = math.hypot(doubt * tuning.widest, DRIFT)
    # Being warned too early costs less than too late, so a quickening counts at once.
    fastest = max(pace, fmean(growths[-RECENT_TURNS:]))
    low = room / fastest / math.exp(reach + doubt * tuning.lean)
    high = room / pace * math.exp(reach)
    return TurnsLeft(min(int(low), MOST_TURNS_LEFT), min(int(high), MOST_TURNS_LEFT))
