"""Who used a window: each rise is shared, by cost, among the requests since the reading before.

The shares and `elsewhere` always add up to the window's figure.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, TypeVar

from sessions_app.core.quotas.course import ROUNDING, Step

Name = TypeVar("Name")

ENOUGH_TO_JUDGE = 3.0
"""With a smaller rise, rounding would decide what one percent has bought."""
_LONG_PAUSE = 2 * 3_600
"""A leap across one may have been spent elsewhere, so it says nothing of the allowance."""


class Spender(NamedTuple):
    session: int
    project: str
    model: str


class Spend(NamedTuple):
    """A request or, with no tokens, a rise in the agent's own cost."""

    at: float
    spender: Spender
    tokens: int
    cost: int | None
    """In 10⁻¹² dollars."""
    reporters: tuple[str, ...] = ()
    """Those whose later readings are sure to include it."""


@dataclass(slots=True)
class Bought:
    """What the rises that were shared out paid for."""

    percent: float = 0
    tokens: int = 0
    cost: int = 0
    unpriced_tokens: int = 0
    uncounted_cost: int = 0
    """Of calls whose tokens are not known."""

    @property
    def tokens_each(self) -> int | None:
        return self._each(self.tokens)

    @property
    def cost_each(self) -> int | None:
        return self._each(self.cost)

    def add(self, rise: float, spends: Sequence[Spend]) -> None:
        self.percent += rise
        for spend in spends:
            self.tokens += spend.tokens
            self.cost += spend.cost or 0
            self.unpriced_tokens += spend.tokens if spend.cost is None else 0
            self.uncounted_cost += 0 if spend.tokens else spend.cost or 0

    def _each(self, total: int) -> int | None:
        return round(total / self.percent) if total and self.percent >= ENOUGH_TO_JUDGE else None


@dataclass(slots=True)
class Shares:
    by_spender: defaultdict[Spender, float] = field(default_factory=lambda: defaultdict(float))
    elsewhere: float = 0
    before_first_reading: float = 0
    """The part of `elsewhere` that was gone before anything was seen."""
    bought: Bought = field(default_factory=Bought)

    def by(self, name_of: Callable[[Spender], Name]) -> list[tuple[Name, float]]:
        """The largest first."""
        sums: defaultdict[Name, float] = defaultdict(float)
        for spender, share in self.by_spender.items():
            sums[name_of(spender)] += share
        return sorted((pair for pair in sums.items() if pair[1]), key=lambda pair: -pair[1])

    def shrink(self, factor: float) -> None:
        for spender in self.by_spender:
            self.by_spender[spender] *= factor
        self.elsewhere *= factor
        self.before_first_reading *= factor


def share_out(steps: Sequence[Step], spends: Sequence[Spend], empty_at: float | None) -> Shares:
    """`spends` are in the order of their times. `empty_at` is as `began_in_sight` gives it."""
    shares, times = Shares(), [spend.at for spend in spends]
    used, since = 0.0, empty_at
    for step in steps:
        rise = step.percent - used
        if since is None:
            shares.elsewhere = shares.before_first_reading = rise
        elif rise < 0:
            shares.shrink(step.percent / used)
        elif rise:
            between = spends[bisect_right(times, since) : bisect_right(times, step.at)]
            _share(shares, rise, between, since, step)
        used, since = step.percent, step.at
    return shares


def _share(shares: Shares, rise: float, spends: Sequence[Spend], since: float, step: Step) -> None:
    causes = [one for one in spends if rise <= ROUNDING or not _left_no_mark(one, step)]
    weights = _weights(causes)
    if not (total := sum(weights)):
        shares.elsewhere += rise
        return
    for spend, weight in zip(causes, weights, strict=True):
        shares.by_spender[spend.spender] += rise * weight / total
    times = [since, *(spend.at for spend in spends), step.at]
    if rise <= ROUNDING or max(after - before for before, after in pairwise(times)) < _LONG_PAUSE:
        shares.bought.add(rise, spends)


def _left_no_mark(spend: Spend, step: Step) -> bool:
    """A reading came after it, and showed no rise."""
    return any(step.unchanged_until.get(reporter, 0) >= spend.at for reporter in spend.reporters)


def _weights(spends: Sequence[Spend]) -> list[float]:
    """A request with no price counts by its tokens, at the rate of the others."""
    priced = [spend for spend in spends if spend.cost and spend.tokens]
    cost, tokens = sum(spend.cost or 0 for spend in priced), sum(spend.tokens for spend in priced)
    rate = cost / tokens if tokens else 1e6  # A dollar for a million.
    return [spend.tokens * rate if spend.cost is None else spend.cost for spend in spends]
