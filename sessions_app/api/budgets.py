from decimal import Decimal
from typing import Annotated

from django.http import HttpRequest
from django.utils import timezone
from ninja import Router, Schema
from ninja.errors import HttpError
from pydantic import BaseModel, ConfigDict, Field

from sessions_app.api import auth
from sessions_app.api.schemas import BudgetOut
from sessions_app.api.sessions import find_managed, find_session
from sessions_app.core import currencies
from sessions_app.ingest.auth import token_of
from sessions_app.ledger import budgets, period_budgets
from sessions_app.models import Session
from sessions_app.writing import housekeeping
from ullage.events import Identifier, Name
from ullage.wire import MAX_COST

router = Router(tags=["budgets"])


class Caps(Schema):
    # A misspelt cap would otherwise remove the budget.
    model_config = ConfigDict(extra="forbid")

    tokens: Annotated[int, Field(ge=0, le=10**15)] | None = None
    cost: Annotated[Decimal, Field(ge=0, lt=MAX_COST, decimal_places=6)] | None = None
    currency: Identifier = "USD"


class Decision(BaseModel):
    stop: bool
    reason: str | None


@router.get("/budget", auth=auth.ANY_TOKEN, response=Decision)
def may_continue(
    request: HttpRequest, session: Identifier, source: Name = "", project: Name = ""
) -> Decision:
    """For one of the token's user's sessions. `project` serves for one that is not known yet."""
    token = token_of(request)
    found = Session.objects.filter(user=token.user).known_as(source or token.name, session)
    project = _project_of(found) or project
    reason = budgets.reason_to_stop(found) or period_budgets.reason_to_stop(
        token.user_id, project, timezone.now()
    )
    return Decision(stop=reason is not None, reason=reason)


def _project_of(session: Session | None) -> str:
    """A subagent that names none stops with the session above it."""
    while session and not session.project:
        session = session.parent
    return session.project if session else ""


@router.put("/sessions/{id}/budget", auth=auth.MANAGE, response=BudgetOut | None)
def set_budget(request: HttpRequest, id: str, caps: Caps) -> BudgetOut | None:
    """Replaces the budget. With neither cap, removes it."""
    session, currency = find_managed(request, id), currencies.standard(caps.currency)
    if refusal := budgets.refusal(session, caps.cost, currency):
        raise HttpError(422, f"currency: {refusal}")
    housekeeping.set_budget_as(auth.viewer_of(request), session, caps.tokens, caps.cost, currency)
    return BudgetOut.of(budgets.standing(find_session(request, id)))
