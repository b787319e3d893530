"""How much of a budget is spent, and whether a session should stop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from sessions_app.core import currencies
from sessions_app.core.accounts import USD
from sessions_app.ledger.family import Subagents, below
from sessions_app.models import Budget, Charge, Session, links

AGENTS_UNITS = ("credits",)
"""Known to be reported by some agents, though perhaps not until a turn ends."""


@dataclass(frozen=True, slots=True)
class Standing:
    budget: Budget
    tokens: int
    cost: Decimal
    counted_in: tuple[str, ...] = ()
    """The currencies in which the session and its subagents have a cost."""

    @property
    def currency(self) -> str:
        return currencies.standard(self.budget.currency)

    @property
    def warning(self) -> str | None:
        """Why the cap on cost is not being approached, however much is used."""
        currency = self.currency
        if self.budget.cost is None or self.reason or _includes(self.counted_in, currency):
            return None
        if self.counted_in:
            cause = f"this session's cost is counted in {' and '.join(self.counted_in)}"
            return f"The cap in {currency} cannot be reached: {cause}, and nothing is converted."
        if not currencies.same(currency, USD):
            return (
                f"The cap in {currency} cannot be reached unless the agent reports its cost in "
                f"{currency}, which it has not yet done. Ullage's own estimates are in USD."
            )
        if self.tokens:
            return "The cap on cost cannot be reached while none of this usage has a price."
        return None

    @property
    def reason(self) -> str | None:
        """Why the budget is spent, or None while it is not."""
        budget = self.budget
        if budget.tokens is not None and self.tokens >= budget.tokens:
            return f"the budget of {budget.tokens:,} tokens is spent: {self.tokens:,} used"
        if budget.cost is not None and self.cost >= budget.cost:
            cap, used = (f"{amount.normalize():f}" for amount in (budget.cost, self.cost))
            return f"the budget of {cap} {self.currency} is spent: {used} used"
        return None


def standing(session: Session, subagents: Subagents | None = None) -> Standing | None:
    budget: Budget | None = getattr(session, "budget", None)
    if budget is None:
        return None
    subagents = subagents or Subagents([session])
    tokens = (session.totals.own + subagents.usage(session)).tokens
    costs = subagents.cost(session)
    cost, counted_in = _amount_in(budget.currency, costs), set(costs)
    if not currencies.same(budget.currency, USD):
        # Estimates are in dollars, so a cost that they replace would leave this budget unspent.
        reported = [one.meter.costs for one in (session, *subagents.below(session))]
        cost = max(cost, *(_amount_in(budget.currency, one) for one in reported))
        counted_in.update(*reported)
    return Standing(budget, tokens, cost, tuple(sorted(counted_in)))


def refusal(session: Session, cost: Decimal | None, currency: str) -> str | None:
    """Why this cap on cost is a mistake: the session pays in one currency, and it names another."""
    if cost is None or _includes((USD, *AGENTS_UNITS), currency):
        return None
    subagents = Subagents([session])
    family = (session, *subagents.below(session))
    counted_in = set(subagents.cost(session)).union(*(one.meter.costs for one in family))
    if not counted_in or _includes(counted_in, currency):
        return None
    charges = Charge.objects.filter(user=session.user_id)
    if _includes(charges.values_list("currency", flat=True).distinct(), currency):
        return None
    return (
        f"This session's cost is counted in {' and '.join(sorted(counted_in))}, and nothing is "
        f"converted, so a cap in {currency} would never be reached."
    )


def _includes(names: Iterable[str], currency: str) -> bool:
    return any(currencies.same(name, currency) for name in names)


def _amount_in(currency: str, costs: Mapping[str, Decimal]) -> Decimal:
    alike = (amount for name, amount in costs.items() if currencies.same(name, currency))
    return sum(alike, Decimal(0))


def reason_to_stop(session: Session | None) -> str | None:
    """A subagent stops when its own budget is spent, or that of any session above it."""
    above = links.with_parents([session.parent_id] if session and session.parent_id else [])
    by_id = Session.objects.select_related("budget").in_bulk(above) if above else {}
    while session:
        if (found := standing(session)) and found.reason:
            return found.reason
        session = by_id.get(session.parent_id or 0)
    return None


def is_capped_by_staff(session: Session) -> bool:
    """Whether deleting it would remove such a budget, or give spend back to one."""
    family = below({session.pk})
    while session.parent:
        session = session.parent
        family.add(session.pk)
    return Budget.objects.filter(session__in=family, by_staff=True).exists()
