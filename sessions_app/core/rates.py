"""What a request costs."""

from dataclasses import dataclass
from decimal import Decimal

from sessions_app.core.ledger import Counts


@dataclass(frozen=True, slots=True)
class Rate:
    """In 10⁻¹² dollars a token. Above a tier's size of input, every token pays that tier's rate."""

    base: int
    tiers: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def per_token(dollars_a_million: Decimal) -> int:
        return round(dollars_a_million.scaleb(6))

    def at(self, input_tokens: int) -> int:
        if not self.tiers:
            return self.base
        return next(
            (rate for start, rate in reversed(self.tiers) if input_tokens > start), self.base
        )


@dataclass(frozen=True, slots=True)
class Rates:
    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    reasoning: Rate | None = None
    per_request: int = 0

    def cost(self, counts: Counts) -> int:
        """Cache and reasoning with no rate of their own are priced as input and output."""
        read = min(counts.cache_read, counts.input)
        written = min(counts.cache_write, counts.input - read)
        reasoned = min(counts.reasoning, counts.output)
        parts = (
            (counts.input - read - written, self.input),
            (read, self.cache_read or self.input),
            (written, self.cache_write or self.input),
            (counts.output - reasoned, self.output),
            (reasoned, self.reasoning or self.output),
        )
        cost = self.per_request
        for tokens, rate in parts:
            cost += tokens and tokens * rate.at(counts.input)
        return cost
