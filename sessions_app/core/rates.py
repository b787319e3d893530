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
        if not self.tiers or input_tokens <= self.tiers[0][0]:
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
        size, fresh, plain = counts.input, self.input, self.output
        return (
            self.per_request
            + (size - read - written) * fresh.at(size)
            + (read and read * (self.cache_read or fresh).at(size))
            + (written and written * (self.cache_write or fresh).at(size))
            + (counts.output - reasoned) * plain.at(size)
            + (reasoned and reasoned * (self.reasoning or plain).at(size))
        )
