"""How much of a day's, week's or month's budget is spent. Only that period's tallies are read."""

import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from django.db import transaction
from django.utils.formats import date_format

from sessions_app.core.accounts import USD
from sessions_app.core.periods import Period
from sessions_app.db.locks import lock_writes
from sessions_app.ledger.report import Breakdown, Line, Slice
from sessions_app.ledger.tallies import QUARTER
from sessions_app.models import PeriodBudget, Tally
from sessions_app.models.viewer import STAFF
from ullage.meter_text import money

MANY_TALLIES = 5_000
KEPT_SECONDS = 5.0
"""With more tallies than that in a period, its sum serves for this long."""

_kept: dict[tuple[object, ...], tuple[float, Line]] = {}


@dataclass(frozen=True, slots=True)
class Measure:
    """One of a budget's two caps."""

    is_cost: bool
    cap: Decimal

    def of(self, line: Line) -> Decimal:
        return line.costs.get(USD, Decimal(0)) if self.is_cost else Decimal(line.counts.tokens)

    def share(self, line: Line) -> Decimal:
        return self.of(line) / self.cap if self.cap else Decimal(1)

    def is_floor(self, line: Line) -> bool:
        return line.cost_is_partial if self.is_cost else line.lower_bound

    def text(self, amount: Decimal) -> str:
        return money(amount, USD) if self.is_cost else f"{round(amount):,} tokens"


@dataclass(frozen=True, slots=True)
class Spent:
    budget: PeriodBudget
    period: Period
    line: Line

    @property
    def measures(self) -> list[Measure]:
        """The one that is nearer to its cap comes first."""
        caps = {False: self.budget.tokens, True: self.budget.cost}
        found = [Measure(is_cost, Decimal(cap)) for is_cost, cap in caps.items() if cap is not None]
        return sorted(found, key=lambda one: -one.share(self.line))

    @property
    def percent(self) -> int:
        return max((int(one.share(self.line) * 100) for one in self.measures), default=0)

    @property
    def is_floor(self) -> bool:
        return any(one.is_floor(self.line) for one in self.measures)

    @property
    def reason(self) -> str | None:
        """Why to stop. Whoever it covers may read it, so it does not say what others used."""
        if self.percent < 100:
            return None
        cap, budget = self.measures[0], self.budget
        named = (
            f"the {budget.get_period_display()} budget of {cap.text(cap.cap)} for {budget.scope}"
        )
        return f"{named} is spent until {self.renews}"

    @property
    def renews(self) -> str:
        return f"{date_format(self.period.last + timedelta(days=1), 'j M')} ({self.budget.zone})"

    def sentence(self, *, is_over: bool) -> str:
        one = self.measures[0]
        used = "At least " * one.is_floor(self.line) + one.text(one.of(self.line))
        if is_over:
            return f"{used} of {one.text(one.cap)} used, before it started afresh on {self.renews}."
        return f"{used} of {one.text(one.cap)} used. It starts afresh on {self.renews}."

    @property
    def warning(self) -> str | None:
        """What the cap on cost leaves out."""
        if self.budget.cost is None:
            return None
        missed = [f"costs in {name}" for name in sorted(self.line.costs) if name != USD]
        if self.line.has_unpriced:
            models = ", ".join(sorted(self.line.unpriced_models))
            missed.append("usage with no price" + f" ({models})" * bool(models))
        return f"The cap on cost does not count {' or '.join(missed)}." if missed else None


def spent_of(budget: PeriodBudget, now: datetime, *, looking_back: bool = False) -> Spent:
    """With `looking_back`, only what came before `now`, in the period that led up to it."""
    period = budget.period_at(now - timedelta(seconds=looking_back))
    return Spent(budget, period, _sum(budget, period.start, now if looking_back else period.end))


def by_day(spent: Spent) -> dict[date, Line]:
    period = spent.period
    usage = Slice(STAFF, period.start, period.end, spent.budget.labels)
    days = Breakdown(usage, ["day"], period.zone).by("day")
    return {date.fromisoformat(day): line for day, line in days}


def reason_to_stop(user_id: int, project: str, now: datetime) -> str | None:
    covering = PeriodBudget.objects.covering(user_id).filter(project__in=["", project])
    budgets = covering.select_related("user", "team").order_by("pk")
    return next(filter(None, (spent_of(budget, now).reason for budget in budgets)), None)


def save(budget: PeriodBudget) -> PeriodBudget:
    """It takes the place of one for the same period and the same usage."""
    same = {name: getattr(budget, name) for name in ("period", "user", "team", "project")}
    with transaction.atomic():
        lock_writes()
        if stored := PeriodBudget.objects.filter(**same).first():
            if (stored.tokens, stored.cost, stored.zone) == (
                budget.tokens,
                budget.cost,
                budget.zone,
            ):
                return stored  # So its alerts do not come again.
            budget.pk = stored.pk
        budget.save()
    return budget


def _sum(budget: PeriodBudget, since: datetime, until: datetime) -> Line:
    key, now = (since, until, *budget.labels.items()), time.monotonic()
    if (kept := _kept.get(key)) and now < kept[0]:
        return kept[1]
    line = Breakdown(Slice(STAFF, since, until, budget.labels), []).total
    first, end = (int(at.timestamp()) // QUARTER for at in (since, until))
    tallies = Tally.objects.filter(quarter__gte=first, quarter__lt=end)
    if (tallies.filter(user=budget.user_id) if budget.user_id else tallies)[MANY_TALLIES:].exists():
        for old, (expires, _) in list(_kept.items()):
            if expires <= now:
                _kept.pop(old, None)
        _kept[key] = now + KEPT_SECONDS, line
    return line
