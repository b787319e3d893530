"""What `ullage status` and `ullage doctor` read."""

from datetime import datetime

from django.http import HttpRequest
from django.utils import timezone
from ninja import Router
from pydantic import BaseModel

from sessions_app.api import auth
from sessions_app.api.schemas import SessionOut, exact
from sessions_app.api.usage import Zone
from sessions_app.ingest.auth import token_of
from sessions_app.ledger.doubles import suspected_double
from sessions_app.ledger.family import Subagents
from sessions_app.models import Session
from sessions_app.models.viewer import Viewer
from sessions_app.pages.board import Board, Filters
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


class BoardOut(BaseModel):
    summary: SummaryOut
    items: list[SessionOut]
    more: int
    """Sessions beyond the board's first page."""
    next: None = None

    @classmethod
    def of(cls, viewer: Viewer, zone: str) -> "BoardOut":
        board = Board(viewer, Filters(), zone)
        page, lines = board.lines()
        sessions = [session for session, _, _ in lines]
        subagents = Subagents(sessions)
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
            items=[SessionOut.of(session, subagents) for session in sessions],
            more=page.paginator.count - len(page),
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


@router.get("/board", auth=auth.READ, response=BoardOut)
def board(request: HttpRequest, tz: Zone = "UTC") -> BoardOut:
    """Its first page, in its order."""
    return BoardOut.of(auth.viewer_of(request), tz)


@router.get("/sender", auth=auth.ANY_TOKEN, response=SenderOut)
def sender(request: HttpRequest, source: Name = "") -> SenderOut:
    """What the server knows of this token, and of its user's sessions from a source."""
    token = token_of(request)
    sessions = Session.objects.filter(user=token.user, source=source or token.name)
    latest = Session.objects.filter(user=token.user).recent().order_by("-updated_at")
    doubled = (one for one in latest[:CHECKED_FOR_DOUBLES] if suspected_double(one))
    return SenderOut(
        maybe_doubled=[one.get_absolute_url() for one in doubled],
        user=token.user.username,
        token=token.name,
        scope=token.scope,
        now=timezone.now(),
        last_event_at=token.last_event_at,
        sessions=sessions.count(),
        on_board=sessions.recent().filter(archived_at=None).count(),
        archived=sessions.exclude(archived_at=None).count(),
    )
