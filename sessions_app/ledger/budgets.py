"""How much of a budget is spent, and whether a session should stop."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from sessions_app.core.accounts import USD
from sessions_app.ledger.family import Subagents
from sessions_app.models import Budget, Session


@dataclass(frozen=True, slots=True)
class Standing:
    budget: Budget
    tokens: int
    cost: Decimal

    @property
    def reason(self) -> str | None:
        """Why the budget is spent, or None while it is not."""
        budget = self.budget
        if budget.tokens is not None and self.tokens >= budget.tokens:
            return f"the budget of {budget.tokens:,} tokens is spent: {self.tokens:,} used"
        if budget.cost is not None and self.cost >= budget.cost:
            cap, used = (f"{amount.normalize():f}" for amount in (budget.cost, self.cost))
            return f"the budget of {cap} {budget.currency} is spent: {used} used"
        return None


def standing(session: Session, subagents: Subagents | None = None) -> Standing | None:
    budget: Budget | None = getattr(session, "budget", None)
    if budget is None:
        return None
    subagents = subagents or Subagents([session])
    tokens = (session.totals.own + subagents.usage(session)).tokens
    cost = _amount_in(budget.currency, subagents.cost(session))
    if budget.currency.upper() != USD:
        # Estimates are in dollars, so a cost that they replace would leave this budget unspent.
        family = (session, *subagents.below(session))
        cost = max(cost, *(_amount_in(budget.currency, one.meter.costs) for one in family))
    return Standing(budget, tokens, cost)


def _amount_in(currency: str, costs: Mapping[str, Decimal]) -> Decimal:
    alike = (amount for name, amount in costs.items() if name.casefold() == currency.casefold())
    return sum(alike, Decimal(0))


def reason_to_stop(session: Session | None) -> str | None:
    """A subagent stops when its own budget is spent, or that of any session above it."""
    while session:
        if (found := standing(session)) and found.reason:
            return found.reason
        session = session.parent
    return None
