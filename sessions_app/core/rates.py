"""What a request costs."""

from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from sessions_app.core.ledger import Counts

_FOR_TOKENS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "reasoning")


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

    def times(self, factor: Fraction) -> "Rate":
        tiers = tuple((start, round(rate * factor)) for start, rate in self.tiers)
        return Rate(round(self.base * factor), tiers)


@dataclass(frozen=True, slots=True)
class Rates:
    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    reasoning: Rate | None = None
    per_request: int = 0
    cache_write_1h: Rate | None = None
    per_search: int | None = None

    def cost(
        self, counts: Counts, cache_write_1h: int = 0, web_searches: int = 0, size: int = 0
    ) -> int:
        """Cache and reasoning with no rate of their own are priced as input and output.

        `size` chooses the long-context tier, where the input does not.
        """
        read = min(counts.cache_read, counts.input)
        written = min(max(counts.cache_write, cache_write_1h), counts.input - read)
        kept = min(cache_write_1h, written)
        reasoned = min(counts.reasoning, counts.output)
        size, fresh, plain = size or counts.input, self.input, self.output
        return (
            self.per_request
            + (counts.input - read - written) * fresh.at(size)
            + (read and read * (self.cache_read or fresh).at(size))
            + (written and (written - kept) * (self.cache_write or fresh).at(size))
            + (kept and kept * (self.cache_write_1h or self.cache_write or fresh).at(size))
            + (counts.output - reasoned) * plain.at(size)
            + (reasoned and reasoned * (self.reasoning or plain).at(size))
            + web_searches * (self.per_search or 0)
        )

    def covers(self, cache_write_1h: int, web_searches: int) -> bool:
        """Whether these have a known price. Where writing costs no extra, nor does an hour's."""
        if web_searches and self.per_search is None:
            return False
        return not (cache_write_1h and self.cache_write and self.cache_write_1h is None)

    def times(self, factor: Fraction) -> "Rates":
        """Fees stay as they are."""
        rates: dict[str, Any] = {name: rate.times(factor) for name, rate in self._stated().items()}
        return replace(self, **rates)

    def in_proportion(self, special: "Rates", standard: "Rates") -> "Rates | None":
        """These rates, each changed by the factor that turns `standard` into `special`."""
        if self == standard:
            return special
        if not standard.input.base:
            return None
        before, after = standard._stated(), special._stated()
        rates: dict[str, Any] = {}
        for name, rate in self._stated().items():
            by = name if name in after and name in before and before[name].base else "input"
            rates[name] = rate.times(Fraction(after[by].base, before[by].base))
        return replace(self, **rates)

    def agrees_with(self, other: "Rates") -> bool:
        return (self.input.base, self.output.base) == (other.input.base, other.output.base)

    def completed_by(self, other: "Rates") -> "Rates":
        """With the rates, long-context tiers and fees that only `other` states."""
        own = self._stated()
        rates: dict[str, Any] = {
            name: rate
            for name, rate in other._stated().items()
            if own.get(name) in (None, Rate(rate.base))
        }
        search = other.per_search if self.per_search is None else self.per_search
        fee = self.per_request or other.per_request
        return replace(self, **rates, per_search=search, per_request=fee)

    def _stated(self) -> dict[str, Rate]:
        return {name: rate for name in _FOR_TOKENS if (rate := getattr(self, name))}
