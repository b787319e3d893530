from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, Self

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Router, Schema
from ninja.errors import HttpError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sessions_app.api import auth
from sessions_app.api.schemas import exact
from sessions_app.core.accounts import USD
from sessions_app.db.ids import row_id
from sessions_app.ledger import period_budgets
from sessions_app.ledger.period_budgets import Spent
from sessions_app.models import PeriodBudget
from sessions_app.models.viewer import Viewer
from sessions_app.pages.budgets import PeriodBudgetForm
from ullage.events import Name
from ullage.wire import MAX_COST

router = Router(tags=["budgets"])


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError("is empty; leave it out to cover everyone")
    return name


Named = Annotated[Name, AfterValidator(_not_blank)]


class PeriodCaps(Schema):
    # A misspelt or empty `user` would otherwise make it the whole server's.
    model_config = ConfigDict(extra="forbid")

    period: Literal["day", "week", "month"]
    user: Named | None = None
    team: Named | None = None
    project: Named | None = None
    tokens: Annotated[int, Field(strict=True, ge=0, le=10**15)] | None = None
    cost: Annotated[Decimal, Field(ge=0, lt=MAX_COST, decimal_places=6)] | None = None
    zone: Name | None = None


class SpentOut(BaseModel):
    tokens: int
    cost: str | None
    percent: int
    lower_bound: bool
    cost_lower_bound: bool
    reason: str | None
    warning: str | None

    @classmethod
    def of(cls, spent: Spent) -> Self:
        return cls(
            tokens=spent.line.counts.tokens,
            cost=exact(spent.line.costs.get(USD, Decimal(0))),
            percent=spent.percent,
            lower_bound=spent.line.lower_bound,
            cost_lower_bound=spent.line.cost_is_partial,
            reason=spent.reason,
            warning=spent.warning,
        )


class PeriodBudgetOut(BaseModel):
    id: int
    period: str
    user: str | None = None
    team: str | None = None
    project: str | None = None
    tokens: int | None
    cost: str | None
    zone: str
    since: datetime
    until: datetime
    spent: SpentOut | None
    """Null where it would tell more of other people than their totals."""

    @classmethod
    def of(cls, budget: PeriodBudget, viewer: Viewer) -> Self:
        spent = period_budgets.spent_of(budget, timezone.now())
        return cls(
            id=budget.pk,
            period=budget.period,
            tokens=budget.tokens,
            cost=exact(budget.cost),
            zone=budget.zone,
            since=spent.period.start,
            until=spent.period.end,
            spent=SpentOut.of(spent) if budget.shows_figures_to(viewer) else None,
            **budget.labels,
        )


class PeriodBudgetsOut(BaseModel):
    items: list[PeriodBudgetOut]
    next: None = None


@router.get("/budgets", auth=auth.READ, response=PeriodBudgetsOut)
def list_budgets(request: HttpRequest) -> PeriodBudgetsOut:
    """Staff get all, and a member those that cover them or the teams that they lead."""
    viewer = auth.viewer_of(request)
    found = PeriodBudget.objects.visible_to(viewer).select_related("user", "team").order_by("pk")
    return PeriodBudgetsOut(items=[PeriodBudgetOut.of(one, viewer) for one in found])


@router.post("/budgets", auth=auth.STAFF_TOKEN, response=PeriodBudgetOut)
def set_period_budget(request: HttpRequest, caps: PeriodCaps) -> PeriodBudgetOut:
    """Replaces the budget for the same period, user, team and project."""
    viewer = auth.viewer_of(request)
    form = PeriodBudgetForm(viewer, caps.model_dump())
    if not form.is_valid():
        causes = (
            f"{name}: {errors[0]}".removeprefix("__all__: ") for name, errors in form.errors.items()
        )
        raise HttpError(422, " ".join(causes))
    return PeriodBudgetOut.of(period_budgets.save(form.instance), viewer)


@router.delete("/budgets/{id}", auth=auth.STAFF_TOKEN, response={204: None})
def remove_period_budget(request: HttpRequest, id: str) -> HttpResponse:
    get_object_or_404(PeriodBudget, pk=row_id(id)).delete()
    return HttpResponse(status=204)
