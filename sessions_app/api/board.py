"""What `ullage status` and `ullage doctor` read."""

from datetime import datetime
from functools import partial

from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Router
from pydantic import BaseModel

from sessions_app.api import auth
from sessions_app.api.quotas import GaugeOut
from sessions_app.api.schemas import SessionOut, exact
from sessions_app.api.usage import Zone
from sessions_app.ingest.auth import INGEST, token_of
from sessions_app.ledger.doubles import suspected_double
from sessions_app.ledger.quotas.gauges import on_board
from sessions_app.models import Session
from sessions_app.models.viewer import Viewer
from sessions_app.pages.board import Board, Filters
from sessions_app.pages.board_family import spent_budgets
from sessions_app.pages.senders import Troubles
from sessions_app.writing import health, senders
from sessions_app.writing.writer import writer
from ullage.events import Name

CHECKED_FOR_DOUBLES = 20

router = Router(tags=["board"])


class SummaryOut(BaseModel):
    open: int
    waiting: int
    near: int
    disputed: int
    cost_today: dict[str, str | None]
    unpriced_today: bool
    finished: int = 0
    """The caller's own, and not yet looked at."""


class BoardOut(BaseModel):
    summary: SummaryOut
    items: list[SessionOut]
    more: int
    """Sessions beyond the board's first page."""
    next: None = None
    budget_spent: list[str] = []
    """The items that must stop, for a budget of their own or of a session above them."""
    stopped_watchers: list[str] = []
    """The caller's sources whose watcher has stopped reporting."""
    refused_tokens: list[str] = []
    """The names of the caller's tokens with which something tries in vain to report."""
    quotas: list[GaugeOut] = []
    """The caller's own."""

    @classmethod
    def of(cls, viewer: Viewer, zone: str, user_id: int | None = None) -> "BoardOut":
        board = Board(viewer, Filters(), zone, user_id)
        page, lines = board.lines()
        sessions = [session for session, _, _ in lines]
        prefetch_related_objects(sessions, "budget")
        items, troubles = SessionOut.listed(sessions), Troubles.of(user_id)
        gauges = on_board(user_id, timezone.now())
        for item, session in zip(items, sessions, strict=True):
            item.unseen = board.marks(session)
        today = board.today()
        costs = {currency: exact(cost) for currency, cost in today.costs.items()}
        return cls(
            summary=SummaryOut.model_validate(
                {
                    **board.counts(),
                    "cost_today": costs,
                    "unpriced_today": today.cost_is_partial,
                }
            ),
            items=items,
            more=page.paginator.count - len(page),
            budget_spent=[str(pk) for pk in spent_budgets(sessions)],
            stopped_watchers=[watcher.source for watcher in troubles.watchers],
            refused_tokens=[token.name for token in troubles.tokens],
            quotas=[GaugeOut.of(gauge) for gauge in gauges],
        )


class SenderOut(BaseModel):
    user: str
    token: str
    scope: str
    now: datetime
    last_event_at: datetime | None
    sessions: int
    """From this source, as are the next two."""
    on_board: int
    archived: int
    maybe_doubled: list[str] = []
    """The pages of the user's latest sessions, from any source, whose calls may count twice."""
    cannot_store: str | None = None
    """Why the server cannot store events at this moment."""


@router.get("/board", auth=auth.READ, response=BoardOut)
def board(request: HttpRequest, tz: Zone = "UTC") -> BoardOut:
    """Its first page, in its order."""
    return BoardOut.of(auth.viewer_of(request), tz, auth.user_of(request).pk)


@router.get("/sender", auth=auth.ANY_TOKEN, response=SenderOut)
def sender(request: HttpRequest, source: Name = "") -> SenderOut:
    """What the server knows of this token, and of its user's sessions from a source."""
    token = token_of(request)
    own = Session.objects.filter(user=token.user, erased_at=None)
    sessions, latest = own.filter(source=source or token.name), own.recent().order_by("-updated_at")
    doubled = (one for one in latest[:CHECKED_FOR_DOUBLES] if suspected_double(one))
    return SenderOut(
        maybe_doubled=[one.get_absolute_url() for one in doubled],
        cannot_store=health.problem(),
        user=token.user.username,
        token=token.name,
        scope=token.scope,
        now=timezone.now(),
        last_event_at=token.last_event_at,
        sessions=sessions.count(),
        on_board=sessions.recent().filter(archived_at=None).count(),
        archived=sessions.exclude(archived_at=None).count(),
    )


@router.delete("/watcher", auth=INGEST, response={204: None})
def forget_watcher(request: HttpRequest, source: Name = "") -> HttpResponse:
    """This source's watcher was removed on purpose, so the board is not to miss it."""
    token = token_of(request)
    writer.call(partial(senders.forget_watcher, (token.user_id, source or token.name))).result()
    return HttpResponse(status=204)
