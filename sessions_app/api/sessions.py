from functools import partial
from typing import Literal

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from pydantic import ConfigDict

from sessions_app.api import auth
from sessions_app.api.paging import Page, Paging
from sessions_app.api.schemas import (
    CompactionOut,
    CorrectionOut,
    EventOut,
    OverflowOut,
    RequestOut,
    SessionOut,
)
from sessions_app.core.meter import SessionState
from sessions_app.db.folding import fold
from sessions_app.db.ids import row_id
from sessions_app.models import Deletion, Session
from sessions_app.models.sessions import SessionQuerySet
from sessions_app.pages import deletions
from sessions_app.writing import housekeeping
from ullage.events import Name, Title

router = Router(tags=["sessions"], auth=auth.READ)


class SessionQuery(Paging):
    session: Name | None = None
    source: Name | None = None
    state: SessionState | None = None
    provider: Name | None = None
    model: Name | None = None
    q: Name = ""


@router.get("/sessions", response=Page[SessionOut])
def list_sessions(request: HttpRequest, query: Query[SessionQuery]) -> dict[str, object]:
    """Newest first, with closed sessions and subagents."""
    wanted = {
        "name": query.session,
        "source": query.source,
        "state": query.state,
        "provider__folded": fold(query.provider or ""),
        "model": query.model,
    }
    found = _visible(request).filter(**{name: value for name, value in wanted.items() if value})
    return query.page(request, found.search(query.q), SessionOut.listed, newest_first=True)


@router.get("/sessions/{id}", response=SessionOut)
def get_session(request: HttpRequest, id: str) -> SessionOut:
    return SessionOut.listed([find_session(request, id)])[0]


class Edits(Schema):
    model_config = ConfigDict(extra="forbid")

    title: Title | None = None
    archived: bool | None = None


@router.patch("/sessions/{id}", auth=auth.MANAGE, response=SessionOut)
def edit_session(request: HttpRequest, id: str, edits: Edits) -> SessionOut:
    """An empty title gives the sender's back."""
    pk = find_managed(request, id).pk
    if edits.title is not None:
        housekeeping.rename(pk, edits.title.strip())
    if edits.archived is not None:
        housekeeping.set_archived(pk, edits.archived)
    return SessionOut.listed([find_session(request, id)])[0]


@router.delete("/sessions/{id}", auth=auth.MANAGE, response={204: None})
def delete_session(request: HttpRequest, id: str) -> HttpResponse:
    """With its subagents. Their usage leaves the reports: see `/deletions` for a large one."""
    housekeeping.delete_as(auth.viewer_of(request), find_managed(request, id))
    return HttpResponse(status=204)


class DeletionOut(Schema):
    kind: Literal["session", "user"]
    user: str
    percent: int

    @classmethod
    def of(cls, deletion: Deletion) -> "DeletionOut":
        kind: Literal["session", "user"] = "user" if deletion.whole_user else "session"
        return cls(kind=kind, user=deletion.user.username, percent=deletion.percent)


@router.get("/deletions", response=Page[DeletionOut])
def list_deletions(request: HttpRequest, paging: Query[Paging]) -> dict[str, object]:
    """Those whose rows are still being removed. Reports hold some of their usage until then."""
    rows = deletions.under_way(auth.viewer_of(request))
    return paging.page(request, rows, partial(map, DeletionOut.of))


@router.get("/sessions/{id}/compactions", response=Page[CompactionOut])
def list_compactions(request: HttpRequest, id: str, paging: Query[Paging]) -> dict[str, object]:
    rows = find_session(request, id).compactions.all()
    return paging.page(request, rows, partial(map, CompactionOut.model_validate))


@router.get("/sessions/{id}/overflows", response=Page[OverflowOut])
def list_overflows(request: HttpRequest, id: str, paging: Query[Paging]) -> dict[str, object]:
    """Prompts that were refused for their size, or cut in silence."""
    rows = find_session(request, id).overflows.all()
    return paging.page(request, rows, partial(map, OverflowOut.model_validate))


@router.get("/sessions/{id}/events", response=Page[EventOut])
def list_events(request: HttpRequest, id: str, paging: Query[Paging]) -> dict[str, object]:
    """In the order of arrival."""
    return paging.page(request, find_session(request, id).events.all(), partial(map, EventOut.of))


@router.get("/sessions/{id}/corrections", response=Page[CorrectionOut])
def list_corrections(request: HttpRequest, id: str, paging: Query[Paging]) -> dict[str, object]:
    """Oldest first."""
    return paging.page(
        request, find_session(request, id).corrections.all(), partial(map, CorrectionOut.of)
    )


@router.get("/sessions/{id}/requests", response=Page[RequestOut])
def list_requests(request: HttpRequest, id: str, paging: Query[Paging]) -> dict[str, object]:
    """Its own, in the order of arrival."""
    return paging.page(
        request, find_session(request, id).requests.all(), partial(map, RequestOut.of)
    )


def find_session(request: HttpRequest, id: str) -> Session:
    if (pk := row_id(id)) is None:
        raise Http404
    return get_object_or_404(_visible(request), pk=pk)


def find_managed(request: HttpRequest, id: str) -> Session:
    found = find_session(request, id)
    auth.viewer_of(request).require_managing(found.user_id)
    return found


def _visible(request: HttpRequest) -> SessionQuerySet:
    visible = Session.objects.visible_to(auth.viewer_of(request))
    return visible.select_related("user", "budget", "forked_from", "limit_entry__provider")
