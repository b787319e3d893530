"""Noticing two accounts that look like the same calls, but that nothing proves to be."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from sessions_app.core.agents import RUN_BY_GOOSE, canonical
from sessions_app.db.prepared import prepared
from sessions_app.models import Request, Session, Turn

LOOKED_AT = 20
LOOKED_BACK = timedelta(hours=1)
APART = timedelta(minutes=2)
FEWEST_TOKENS = 1_000
"""Smaller calls are often equal by chance."""
_TURN = "turn"

_Row = tuple[Any, ...]


class _Entry(NamedTuple):
    session: int
    at: datetime
    tokens: int
    """A request's, or the fill as a turn ended, which is that of its last request."""
    reporter: str


def suspected_double(session: Session) -> Session | None:
    """The session, perhaps this one, in which another reporter has calls just like its latest."""
    if not session.totals.own.tokens:
        return None
    own = _entries(_own_requests(session.pk), _own_turns(session.pk))
    if not own:
        return None
    last = max(entry.at for entry in own)
    own = [entry for entry in own if entry.at >= last - LOOKED_BACK]
    sizes = {entry.tokens for entry in own}
    near = (session.user_id, min(entry.at for entry in own) - APART, last + APART, sizes)
    others = _entries(_requests_near(*near), _turns_near(*near))
    pairs = {(one, other.session) for one in own for other in others if _are_alike(one, other)}
    for pk, matched in Counter(pk for _, pk in pairs).most_common(1):
        if matched >= min(2, len(own)):
            return session if pk == session.pk else Session.objects.filter(pk=pk).first()
    return None


def untraced_agent(session: Session) -> str | None:
    """The agent that goose ran, if calls are counted here that its own records may hold too."""
    if canonical(session.meter.agent) != "goose":
        return None
    for rows in (session.requests.all(), session.turns.filter(counted=True)):
        providers = rows.filter(provider__in=RUN_BY_GOOSE).values_list("provider", flat=True)
        if provider := providers.first():
            return RUN_BY_GOOSE[provider]
    # A fork goes on in the wrapped agent's old session, which stays under the fork's origin.
    is_alone = session.totals.unattributed.tokens and not session.children.exists()
    return RUN_BY_GOOSE.get(session.meter.provider) if is_alone else None


def _entries(requests: list[_Row], turns: list[_Row]) -> list[_Entry]:
    return list(map(_Entry._make, [*requests, *((*row, _TURN) for row in turns)]))


def _requests(chosen: Q, newest: int) -> QuerySet[Request, _Row]:
    sized = Request.objects.annotate(size=F("input") + F("output"))
    rows = sized.filter(chosen, size__gte=FEWEST_TOKENS).order_by("-at")
    return rows.values_list("session", "at", "size", "reporter")[:newest]


def _turns(chosen: Q, newest: int) -> QuerySet[Turn, _Row]:
    rows = Turn.objects.filter(chosen, used__gte=FEWEST_TOKENS, requests=1).order_by("-at")
    return rows.values_list("session", "at", "used")[:newest]


@prepared
def _own_requests(session_id: int) -> QuerySet[Request, _Row]:
    return _requests(Q(session=session_id), LOOKED_AT)


@prepared
def _own_turns(session_id: int) -> QuerySet[Turn, _Row]:
    return _turns(Q(session=session_id), LOOKED_AT)


@prepared
def _requests_near(
    user_id: int, since: datetime, until: datetime, sizes: set[int]
) -> QuerySet[Request, _Row]:
    return _requests(Q(user=user_id, at__gte=since, at__lte=until, size__in=sizes), LOOKED_AT * 10)


@prepared
def _turns_near(
    user_id: int, since: datetime, until: datetime, sizes: set[int]
) -> QuerySet[Turn, _Row]:
    return _turns(Q(user=user_id, at__gte=since, at__lte=until, used__in=sizes), LOOKED_AT * 10)


def _are_alike(one: _Entry, other: _Entry) -> bool:
    if one.session == other.session and _TURN in (one.reporter, other.reporter):
        return False  # Within a session, turns are set against requests.
    by_two = one.reporter != other.reporter and all((one.reporter, other.reporter))
    return by_two and one.tokens == other.tokens and abs(one.at - other.at) <= APART
