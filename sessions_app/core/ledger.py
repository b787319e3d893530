"""Token counts, and a session's running totals.

`Totals` is stored as JSON, so a new field needs a default and a field is never renamed.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from decimal import Decimal
from operator import sub

from ullage.events import TokenCounts

PICO = 10**12
"""Estimates are whole numbers of 10⁻¹² dollars, so a million tokens have six decimal places."""


# Never changed in place, but not frozen: that would double the cost of making one.
@dataclass(slots=True)
class Counts:
    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @classmethod
    def of(cls, sent: TokenCounts, requests: int = 1) -> "Counts":
        details = (sent.cache_read or 0, sent.cache_write or 0, sent.reasoning or 0)
        return cls(requests, sent.input, sent.output, *details)

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def values(self) -> tuple[int, int, int, int, int, int]:
        details = (self.cache_read, self.cache_write, self.reasoning)
        return self.requests, self.input, self.output, *details

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.requests + other.requests,
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.reasoning + other.reasoning,
        )

    def __sub__(self, other: "Counts") -> "Counts":
        return self._with(sub, other)

    def highest(self, other: "Counts") -> "Counts":
        return self._with(max, other)

    def beyond(self, other: "Counts") -> "Counts":
        """What is left over, if any tokens are: failed attempts count as requests with none."""
        left = (self - other).highest(Counts())
        return left if left.tokens else Counts()

    def _with(self, combine: Callable[[int, int], int], other: "Counts") -> "Counts":
        return Counts(*map(combine, self.values(), other.values()))


COUNT_NAMES = tuple(one.name for one in fields(Counts))


def total(counts: Iterable[Counts]) -> Counts:
    return sum(counts, Counts())


def pico(amount: Decimal) -> int:
    return int(amount * PICO)


def dollars(picodollars: int) -> Decimal:
    return Decimal(picodollars).scaleb(-12)


@dataclass(slots=True)
class Totals:
    """Always equal to a recount from the session's rows."""

    rows: Counts = field(default_factory=Counts)
    estimate: int = 0
    unpriced: dict[str, int] = field(default_factory=dict)
    """How many requests each model has whose cost is left out."""
    turns: Counts = field(default_factory=Counts)
    """The usage of turns in which no request is known."""
    partial_turns: int = 0
    unattributed: Counts = field(default_factory=Counts)
    partial_rows: int = 0

    billed_rows: int = 0
    """Requests with no price that are within a cost that the agent reported."""
    priced_sums: int = 0
    """A sum is a share of turn usage or of a counter. Its cost is part of `estimate`."""
    unpriced_sums: dict[str, int] = field(default_factory=dict)
    reported: dict[str, int] = field(default_factory=dict)
    """By currency, what the agent's reported cost adds to the estimates."""
    turn_reports: int = 0
    """How many turns' usage is stored, whether or not it adds anything."""
    partial_charges: int = 0
    """Rises in a reported cost whose start is left out, though it may be this session's."""

    @property
    def own(self) -> Counts:
        return self.rows + self.turns + self.unattributed

    @property
    def lower_bound(self) -> bool:
        return bool(self.partial_rows or self.partial_turns or self.partial_charges)

    @property
    def has_priced_rows(self) -> bool:
        return self.rows.requests > sum(self.unpriced.values()) + self.billed_rows

    @property
    def estimated(self) -> Decimal | None:
        """None, and not zero, when nothing has a price."""
        return dollars(self.estimate) if self.has_priced_rows or self.priced_sums else None

    @property
    def costs(self) -> dict[str, Decimal]:
        """By currency, the session's own part of every report."""
        costs = {currency: dollars(amount) for currency, amount in self.reported.items()}
        if self.estimated is not None:
            costs["USD"] = costs.get("USD", 0) + self.estimated
        return costs

    @property
    def unpriced_models(self) -> set[str]:
        return self.unpriced.keys() | self.unpriced_sums.keys()

    @property
    def cost_is_partial(self) -> bool:
        return bool(self.unpriced or self.unpriced_sums or self.lower_bound)

    def count_row(
        self,
        counts: Counts,
        model: str,
        cost: int | None,
        *,
        sign: int = 1,
        partial: bool = False,
        billed: bool = False,
    ) -> None:
        """Add a request's row or, with a sign of -1, take it out again."""
        self.rows = self.rows + counts if sign > 0 else self.rows - counts
        self.partial_rows += sign * partial
        if cost is not None:
            self.estimate += sign * cost
        elif billed:
            self.billed_rows += sign
        else:
            _add(self.unpriced, model, sign)

    def count_turn(self, counts: Counts, lower_bound: bool, *, sign: int = 1) -> None:
        """What is left of a turn that has requests too is unattributed."""
        if counts.requests:
            self.turns = self.turns + counts if sign > 0 else self.turns - counts
        else:
            self.count_unattributed(counts, sign)
        self.partial_turns += sign * (lower_bound and bool(counts.tokens))
        self.turn_reports += sign

    def count_unattributed(self, counts: Counts, sign: int) -> None:
        self.unattributed = self.unattributed + counts if sign > 0 else self.unattributed - counts

    def count_cost_of_sum(self, model: str, cost: int | None, billed: bool, sign: int) -> None:
        if cost is not None:
            self.estimate += sign * cost
            self.priced_sums += sign
        elif not billed:
            _add(self.unpriced_sums, model, sign)

    def count_reported(self, currency: str, amount: int) -> None:
        _add(self.reported, currency, amount)


def _add(sums: dict[str, int], key: str, amount: int) -> None:
    if result := sums.get(key, 0) + amount:
        sums[key] = result
    else:
        sums.pop(key, None)
