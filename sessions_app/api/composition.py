"""What fills a session's window, and where it missed the provider's cache."""

from datetime import datetime
from typing import Self

from django.http import HttpRequest
from ninja import Query, Router, Schema
from ninja.errors import HttpError
from pydantic import BaseModel

from sessions_app.api import auth
from sessions_app.api.paging import Page, Paging
from sessions_app.api.schemas import exact_money
from sessions_app.api.sessions import find_session
from sessions_app.api.usage import PeriodQuery
from sessions_app.core.composition import Window
from sessions_app.jobs import analysing
from sessions_app.ledger import findings
from sessions_app.ledger.analysis import analysis_of
from sessions_app.ledger.caching import Miss
from sessions_app.ledger.composition import Timeline
from sessions_app.ledger.report import Slice
from sessions_app.models.viewer import TotalsOnly
from ullage.events import Identifier

LARGEST_LISTED = 20

router = Router(tags=["contents"], auth=auth.READ)


class CompositionQuery(Schema):
    request: Identifier | None = None


class ToolOut(BaseModel):
    name: str
    tokens: int


class ItemOut(BaseModel):
    category: str
    tokens: int
    turn: int
    tool: str | None
    file: str | None


class CompositionOut(BaseModel):
    used: int | None
    categories: dict[str, int]
    tools: list[ToolOut]
    """Their results, largest first."""
    baseline: dict[str, int]
    largest: list[ItemOut]
    described: bool
    """False if the source does not tell what enters, so that all is unexplained."""
    assumed_cleared: int

    @classmethod
    def of(cls, window: Window, used: int | None) -> Self:
        ranked = window.results_by_tool.most_common()
        return cls(
            used=used,
            categories=window.categories,
            tools=[ToolOut(name=name or "unknown", tokens=n) for name, n in ranked if n],
            baseline={part or "unlisted": n for part, n in window.baseline_parts().items()},
            largest=[
                ItemOut(
                    category=entry.category,
                    tokens=entry.tokens,
                    turn=entry.turn,
                    tool=entry.tool or None,
                    file=entry.file or None,
                )
                for entry in window.largest(LARGEST_LISTED)
            ],
            described=window.is_described,
            assumed_cleared=window.assumed_cleared,
        )


class MissOut(BaseModel):
    at: datetime
    request: str
    tokens: int
    cause: str
    cost: str | None
    waste: bool
    pause_seconds: float

    @classmethod
    def of(cls, miss: Miss) -> Self:
        return cls(
            at=miss.at,
            request=miss.request,
            tokens=miss.tokens,
            cause=miss.cause,
            cost=exact_money(miss.cost),
            waste=miss.is_waste,
            pause_seconds=miss.pause,
        )


class SumsOut(BaseModel):
    name: str | None = None
    count: int
    tokens: int
    cost: str | None
    cost_lower_bound: bool

    @classmethod
    def of(cls, name: str | None, sums: findings.Sums) -> Self:
        figures = {"count": sums.count, "tokens": sums.tokens, "cost": exact_money(sums.money)}
        return cls.model_validate(
            {"name": name or None, "cost_lower_bound": sums.has_unpriced} | figures
        )


class ToolsOut(Page[SumsOut]):
    sessions_pending: int


class WasteOut(BaseModel):
    total: SumsOut
    rebuilds: SumsOut
    by: dict[str, list[SumsOut]]
    sessions_pending: int


@router.get("/sessions/{id}/composition", response=CompositionOut)
def composition(request: HttpRequest, id: str, query: Query[CompositionQuery]) -> CompositionOut:
    """The present fill or, with `request`, the input of that request."""
    session = find_session(request, id)
    if query.request is None:
        used = session.meter.used
        return CompositionOut.of(analysis_of(session).window(used), used)
    if (window := Timeline(session).at_request(query.request)) is None:
        raise HttpError(404, "request: this session neither made nor inherited one with that id")
    return CompositionOut.of(window, window.used)


@router.get("/sessions/{id}/cache-misses", response=Page[MissOut])
def cache_misses(request: HttpRequest, id: str, paging: Query[Paging]) -> dict[str, object]:
    """Oldest first."""
    return paging.part_of(request, analysis_of(find_session(request, id)).misses, MissOut.of)


@router.get("/usage/tools", response=ToolsOut)
def tools(request: HttpRequest, query: Query[PeriodQuery]) -> ToolsOut:
    """What each tool's results added, and what reading them cost, by whole quarters of an hour."""
    usage, pending = _caught_up(request, query)
    items = [SumsOut.of(*pair) for pair in findings.tools(usage)]
    return ToolsOut(items=items, sessions_pending=pending)


@router.get("/usage/cache-misses", response=WasteOut)
def waste(request: HttpRequest, query: Query[PeriodQuery]) -> WasteOut:
    """By cause, project and model. Rebuilds after a compaction are not in the total."""
    usage, pending = _caught_up(request, query)
    found = findings.Waste(usage)
    return WasteOut(
        total=SumsOut.of(None, found.total),
        rebuilds=SumsOut.of(None, found.rebuilds),
        by={name: [SumsOut.of(*pair) for pair in lines] for name, lines in found.by.items()},
        sessions_pending=pending,
    )


def _caught_up(request: HttpRequest, query: PeriodQuery) -> tuple[Slice, int]:
    viewer = auth.viewer_of(request)
    if query.user and viewer.gets_only_totals(query.user):
        raise TotalsOnly("Other people's tools and cache misses are not shown on this server.")
    pending = analysing.catch_up(viewer.visible)
    return Slice(viewer, query.since, query.until, query.labels), pending
