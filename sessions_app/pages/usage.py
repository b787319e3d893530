"""What the session page says of usage: totals, requests, jumps in fill and the family."""

from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet, Window
from django.db.models.functions import Lag

from sessions_app.core.agents import UNRECORDED_CALLS, canonical
from sessions_app.core.identity import RECORDS
from sessions_app.db.prepared import prepared
from sessions_app.ledger import budgets, price_state
from sessions_app.ledger.doubles import suspected_double, untraced_agent
from sessions_app.ledger.family import Subagents, inherited, relatives_of
from sessions_app.models import Event, Request, Session
from sessions_app.models.sessions import sessions_numbered
from sessions_app.pages.meter import Gauge
from ullage.meter_text import cost_text

REQUESTS_SHOWN = 15
JUMPS_SHOWN = 5
RELATIVES_SHOWN = 60


@dataclass(frozen=True, slots=True)
class Relative:
    session: Session
    depth: int

    @property
    def gauge(self) -> Gauge:
        return Gauge(self.session.meter.used, self.session.meter.limit, [])


def usage_context(session: Session) -> dict[str, Any]:
    subagents, totals = Subagents([session]), session.totals
    below = subagents.below(session)
    figures = [("Own", totals.own)]
    if session.forked_from_id:
        figures.append(("Inherited", inherited(session)))
    if below:
        figures.append(("Nested", subagents.usage(session)))
    family = _family_tree(session, {one.pk: one for one in (session, *below)})
    costs, is_partial = subagents.cost(session), subagents.cost_is_partial(session)
    requests = _newest_requests(session.pk)
    is_from_records = {request.reporter for request in requests} == {RECORDS}
    return {
        "totals": totals,
        "unrecorded": is_from_records and UNRECORDED_CALLS.get(canonical(session.meter.agent)),
        "figures": figures,
        "unpriced": sorted(model or "an unnamed model" for model in totals.unpriced_models),
        "cost_is_partial": is_partial,
        "family_cost": cost_text(costs, partial=is_partial) if below and costs else "",
        "repriced": price_state.progress(),
        "double": suspected_double(session),
        "untraced_agent": untraced_agent(session),
        "standing": budgets.standing(session, subagents),
        "stop": budgets.reason_to_stop(session),
        "requests": requests,
        "jumps": [
            {"at": at, "used": used, "rise": rise} for at, used, rise in _largest_jumps(session.pk)
        ],
        "family": family[:RELATIVES_SHOWN] if len(family) > 1 else [],
        "family_ids": {session.pk, *(relative.session.pk for relative in family)},
        "family_size": len(family),
    }


@prepared
def _newest_requests(session_id: int) -> QuerySet[Request]:
    return Request.objects.filter(session=session_id).order_by("-at", "-position")[:REQUESTS_SHOWN]


@prepared
def _largest_jumps(session_id: int) -> QuerySet[Event, tuple[Any, ...]]:
    rise = F("used") - Window(Lag("used"), order_by="pk")
    readings = Event.objects.filter(session=session_id).exclude(used=None).annotate(rise=rise)
    largest = readings.filter(rise__gt=0).order_by("-rise", "pk")
    return largest.values_list("at", "used", "rise")[:JUMPS_SHOWN]


def _family_tree(session: Session, known: dict[int, Session]) -> list[Relative]:
    """Depth first. A session that is both a subagent and a fork hangs under its parent."""
    others = sessions_numbered(relatives_of([session.pk]) - known.keys())
    members = sorted((known | others).items())
    under: dict[int | None, list[Session]] = {}
    for _, member in members:
        under.setdefault(member.parent_id or member.forked_from_id, []).append(member)
    tree, waiting = [], [Relative(head, 0) for head in reversed(under.get(None, []))]
    while waiting:
        tree.append(relative := waiting.pop())
        children = reversed(under.get(relative.session.pk, []))
        waiting += (Relative(child, min(relative.depth + 1, 3)) for child in children)
    return tree
