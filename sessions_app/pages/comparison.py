"""A figure against the same figure in the period before."""

import math
from dataclasses import dataclass
from decimal import Decimal

from sessions_app.ledger.report import Line
from sessions_app.pages.text import DASH


@dataclass(frozen=True, slots=True)
class Change:
    now: int | Decimal | None
    before: int | Decimal | None
    """None where it is not known, as for usage with no price."""
    is_rough: bool = False
    """One of the two is a lower bound."""

    @classmethod
    def of_tokens(cls, now: Line, before: Line) -> "Change":
        return cls(now.counts.tokens, before.counts.tokens, now.lower_bound or before.lower_bound)

    @classmethod
    def of_cost(cls, now: Line, before: Line, currency: str) -> "Change":
        is_rough = now.cost_is_partial or before.cost_is_partial
        return cls(cost_in(now, currency), cost_in(before, currency), is_rough)

    @property
    def ratio(self) -> float | None:
        if self.now is None or self.before is None or not (self.now or self.before):
            return None
        return float(self.now / self.before) - 1 if self.before else math.inf

    def __str__(self) -> str:
        if (ratio := self.ratio) is None:
            return DASH
        if ratio == math.inf:
            return "new"
        if ratio >= 9.995:
            text = f"×{ratio + 1:,.0f}"
        else:
            # What is left of it must not read as gone.
            text = f"{max(ratio, -0.99) if self.now else ratio:+z.0%}".replace("-", "−")
        return f"≈ {text}" if self.is_rough else text


def cost_in(line: Line, currency: str) -> Decimal | None:
    return line.costs.get(currency, None if line.has_unpriced else Decimal(0))
