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


def dollars(picodollars: int) -> Decimal:
    return Decimal(picodollars).scaleb(-12)


@dataclass(slots=True)
class Totals:
    """Always equal to a recount from the session's rows."""

    rows: Counts = field(default_factory=Counts)
    estimate: int = 0
    unpriced: dict[str, int] = field(default_factory=dict)
    """How many requests each model without a price has."""
    turns: Counts = field(default_factory=Counts)
    partial_turns: int = 0
    unattributed: Counts = field(default_factory=Counts)
    # Whether the tallies hold its turns, and its reported cost.
    turns_counted: bool = True
    charges_counted: bool = True
    partial_rows: int = 0

    @property
    def own(self) -> Counts:
        """Turn usage covers the same calls as request rows do, less exactly."""
        return (self.rows if self.rows.requests else self.turns) + self.unattributed

    @property
    def lower_bound(self) -> bool:
        return bool(self.partial_rows if self.rows.requests else self.partial_turns)

    @property
    def has_priced_rows(self) -> bool:
        return self.rows.requests > sum(self.unpriced.values())

    @property
    def estimated(self) -> Decimal | None:
        """None, and not zero, when no request has a price."""
        return dollars(self.estimate) if self.has_priced_rows else None

    def count_row(
        self, counts: Counts, model: str, cost: int | None, *, sign: int = 1, partial: bool = False
    ) -> None:
        """Add a request's row or, with a sign of -1, take it out again."""
        self.rows = self.rows + counts if sign > 0 else self.rows - counts
        self.partial_rows += sign * partial
        if cost is not None:
            self.estimate += sign * cost
        elif left := self.unpriced.get(model, 0) + sign:
            self.unpriced[model] = left
        else:
            self.unpriced.pop(model)

    def count_turn(self, counts: Counts, lower_bound: bool) -> None:
        self.turns += counts
        self.partial_turns += lower_bound
