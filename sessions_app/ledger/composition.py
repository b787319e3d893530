"""A session's window over time, worked out when asked from the items stored with its requests."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Q, QuerySet

from sessions_app.core import stored_contents
from sessions_app.core.composition import Step, Window
from sessions_app.core.stored_contents import Change, Listed
from sessions_app.db.prepared import prepared
from sessions_app.ledger.family import Fork, ForkPoint, Origins, named_requests
from sessions_app.models import Compaction, Event, Request, Session
from ullage.events import UsageUpdate
from ullage.wire import OF_A_REPLY, UNKNOWN_REQUEST

MOST_ORIGINS = 200


@dataclass(frozen=True, slots=True)
class Moment:
    """A step of the window. Its number is its place in `Timeline.moments`, from 1."""

    at: datetime
    step: Step
    request: Request | None
    """None for a reading."""
    is_own: bool


class Timeline:
    """With the requests that the session inherited, since they are in its window too."""

    def __init__(self, session: Session) -> None:
        self._session = session
        rows = _in_context([session.pk])
        moments = [_of_request(row, session) for row in [*_inherited(session, rows), *rows]]
        holders = {session.pk, *(m.request.session_id for m in moments if m.request)}
        found = _falls(holders)
        self._falls = [at for at, _, _ in found]
        self._compactions = [at for at, inferred, _ in found if not inferred]
        self._own_falls = [(at, inferred) for at, inferred, pk in found if pk == session.pk]
        self.requests = self._marked(moments)
        readings = [] if any(row.contents for row in rows) else _readings(session)
        self.moments = self._marked(readings) or self.requests

    def walk(self) -> Iterator[tuple[Moment, Window]]:
        """The one window, each time as the input of that moment. At the end it has the reply."""
        window = Window()
        for moment in self.moments:
            window.enter(moment.step)
            yield moment, window
            window.reply()

    def fell_between(self, after: datetime, until: datetime) -> bool:
        """Whether the context was compacted, or looked so."""
        return bisect_right(self._falls, until) > bisect_right(self._falls, after)

    def compacted_between(self, since: datetime, until: datetime | None = None) -> bool:
        return any(since <= at <= (until or at) for at, inferred in self._own_falls if not inferred)

    def changed_since(self, at: datetime) -> bool:
        """Whether it has been compacted, or given another model."""
        has_fallen = any(fell > at for fell, _ in self._own_falls)
        return has_fallen or bool(_switch_after(self._session.pk, at))

    def at_request(self, key: str) -> Window | None:
        """The input of that request, or None if the session neither made nor inherited it."""
        for moment, window in self.walk():
            if key in moment.step.ids:
                return window
        aside = self._session.requests.filter(_named(key)).first()
        return self._beside(aside) if aside else None

    def _beside(self, row: Request) -> Window:
        """A call that leaves the context alone. One with items, as to compact, has read it."""
        window, earlier = Window(), [m for m in self.moments if row.contents and m.at <= row.at]
        following = self.moments[len(earlier) : len(earlier) + 1]
        kept = [i for m in following if m.step.contents.afresh for i in m.step.contents.items or ()]
        for moment in earlier:
            window.enter(moment.step)
            # A last reply that the compaction keeps is not given to the call that summarises.
            if moment is not earlier[-1] or not any(i.category in OF_A_REPLY for i in kept):
                window.reply()
        window.enter(replace(_of_request(row, self._session).step, is_last_before_compaction=True))
        return window

    def _marked(self, moments: list[Moment]) -> list[Moment]:
        for place in range(1, len(moments)):
            before, moment = moments[place - 1], moments[place]
            change = moment.step.contents
            reported = bisect_right(self._compactions, moment.at)
            has_fallen = moment.step.input < before.step.input
            if has_fallen and reported > bisect_right(self._compactions, before.at):
                items = change.items or []
                if not any(item.category == "summary" for item in items):
                    items = [Listed(category="summary"), *items]
                change = change._replace(afresh=True, items=None if change.items is None else items)
                moments[place] = replace(moment, step=replace(moment.step, contents=change))
            if change.afresh:
                step = replace(before.step, is_last_before_compaction=True)
                moments[place - 1] = replace(before, step=step)
        if moments and moments[0].is_own and self._session.forked_from_id:
            first = moments[0].step
            change = first.contents._replace(follows=first.contents.follows or UNKNOWN_REQUEST)
            moments[0] = replace(moments[0], step=replace(first, contents=change))
        return moments


def _named(key: str) -> Q:
    return Q(key=key) | (Q(second_key=key) & ~Q(second_key=""))


@prepared
def _in_context(session_ids: Collection[int]) -> QuerySet[Request]:
    return Request.objects.filter(session__in=session_ids, context=True).order_by("at", "position")


@prepared
def _falls(session_ids: set[int]) -> QuerySet[Compaction, tuple[datetime, bool, int]]:
    falls = Compaction.objects.filter(session__in=session_ids).order_by("at")
    return falls.values_list("at", "inferred", "session")


@prepared
def _described(session_id: int) -> QuerySet[Event, tuple[datetime, str]]:
    readings = Event.objects.filter(session=session_id, type="usage_update")
    return readings.filter(data__contains='"items":').order_by("at", "pk").values_list("at", "data")


@prepared
def _switch_after(session_id: int, at: datetime) -> QuerySet[Event, tuple[int]]:
    return Event.objects.filter(session=session_id, mark="switch", at__gt=at).values_list("pk")[:1]


def _inherited(session: Session, own: list[Request]) -> list[Request]:
    """By the request that each first one follows or, where none is named, by the fork points."""
    rows: list[Request] = []
    seen, first, earlier = {session.pk}, own[0] if own else None, _Earlier(session)
    while len(seen) < MOST_ORIGINS:
        follows = first and stored_contents.loaded(first.contents).follows
        if follows and (found := earlier.request(follows, seen)):
            session, point = found
        elif (fork := earlier.fork_of(session)) and fork[1].pk not in seen:
            _, session, point = fork
        else:
            break
        seen.add(session.pk)
        rows[:0] = theirs = list(filter(point.covers, earlier.requests_of(session)))
        first = theirs[0] if theirs else None
    return rows


class _Earlier:
    """What came before a session. That of its chain of forks is read at once."""

    def __init__(self, session: Session) -> None:
        self._user_id, self._origins = session.user_id, Origins(session)
        self._sessions = {origin.pk: origin for origin in self._origins.chain[1:]}
        self._rows: dict[int, list[Request]] = {pk: [] for pk in self._sessions}
        self._by_key: dict[str, Request] = {}
        if self._sessions:
            for row in _in_context(self._sessions.keys()):
                self._rows[row.session_id].append(row)
                self._by_key[row.key] = row

    def request(self, key: str, seen: set[int]) -> tuple[Session, ForkPoint] | None:
        """Whose it is, unless that is one of these sessions, and where."""
        if (row := self._by_key.get(key)) and row.session_id not in seen:
            return self._sessions[row.session_id], ForkPoint(row.at, row.position)
        row = named_requests(self._user_id, [key]).exclude(session__in=seen).first()
        return (row.session, ForkPoint(row.at, row.position)) if row else None

    def fork_of(self, session: Session) -> Fork | None:
        origins = self._origins if session in self._origins else Origins(session)
        return next(origins.forks_from(session), None)

    def requests_of(self, session: Session) -> list[Request]:
        known = self._rows.get(session.pk)
        return _in_context([session.pk]) if known is None else known


def _of_request(row: Request, session: Session) -> Moment:
    # Where the counts add up several passes, only the fill says how large the window was.
    output = min(row.output, row.fill or row.output)
    step = Step(
        input=row.fill - output if row.fill else row.input,
        contents=stored_contents.loaded(row.contents),
        output=output,
        reasoning=row.reasoning,
        output_is_final=not row.lower_bound,
        model=row.model,
        ids=(row.key, row.second_key) if row.second_key else (row.key,),
    )
    return Moment(row.at, step, row, row.session_id == session.pk)


def _readings(session: Session) -> list[Moment]:
    """Those with items, as from the ACP tap, which sees no requests."""
    moments = []
    for at, data in _described(session.pk):
        reading = UsageUpdate.model_validate_json(data)
        change: Change = stored_contents.loaded(stored_contents.dumped(reading))
        moments.append(Moment(at, Step(reading.used, change, output_is_final=False), None, True))
    return moments
