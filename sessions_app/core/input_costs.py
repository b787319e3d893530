"""What the parts of one request's input cost. Money is in 10⁻¹² dollars."""

from dataclasses import dataclass

from sessions_app.core.ledger import Counts
from sessions_app.core.rates import Rates


@dataclass(frozen=True, slots=True)
class InputCosts:
    """An input is, in order: read from the cache, written for an hour, written, and left out."""

    stretches: tuple[tuple[int, int], ...]
    """The tokens and the rate of each."""

    @classmethod
    def of(cls, rates: Rates, counts: Counts, for_an_hour: int, size: int) -> "InputCosts | None":
        """`size` chooses the long-context tier. None if some part has no price."""
        if not rates.covers(for_an_hour, 0):
            return None
        read = min(counts.cache_read, counts.input)
        written = min(max(counts.cache_write, for_an_hour), counts.input - read)
        kept, to_write = min(for_an_hour, written), rates.cache_write or rates.input
        stretches = (
            (read, rates.cache_read or rates.input),
            (kept, rates.cache_write_1h or to_write),
            (written - kept, to_write),
            (counts.input - read - written, rates.input),
        )
        return cls(tuple((tokens, rate.at(size)) for tokens, rate in stretches))

    def of_first(self, tokens: int) -> int:
        cost = 0
        for length, rate in self.stretches:
            cost += min(length, tokens) * rate
            tokens = max(tokens - length, 0)
        return cost

    def of_missing(self, tokens: int) -> int:
        """What those that follow the part read cost, less what reading them would have."""
        read, rate = self.stretches[0]
        return max(self.of_first(read + tokens) - (read + tokens) * rate, 0)

    def per_token(self, old: int, new: int) -> tuple[float, float]:
        """Of what was in the context before, and of what has just entered, which comes last."""
        total = sum(tokens for tokens, _ in self.stretches)
        # Where the counts add up several passes, both were read several times.
        of_old = self.of_first(total * old // (old + new or 1))
        return of_old / (old or 1), (self.of_first(total) - of_old) / (new or 1)
