"""Usage that is derived from a session's relatives: what it inherited, and what it nests."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import F, Q, QuerySet, Sum

from sessions_app.core.ledger import COUNT_NAMES, Counts, total
from sessions_app.models import Claim, Request, Session, Turn, links
from sessions_app.models.ledger import Usage
from sessions_app.models.sessions import sessions_numbered

SUMS = {f"sum_{name}": Sum(name, default=0) for name in COUNT_NAMES}

_AT_ONCE = 250
"""Origins in one query. SQLite limits the depth of an expression."""


def summed(rows: QuerySet[Usage]) -> Counts:
    return Counts(*rows.aggregate(**SUMS).values())


def relatives_of(ids: Iterable[int]) -> set[int]:
    """These sessions and all that are joined to them through parents and forks."""
    return (own := set(ids)) | links.with_relatives(own).keys()


def below(ids: set[int]) -> set[int]:
    """These sessions and their subagents, at any depth."""
    return ids | links.with_subagents(ids).keys()


def heads_of(ids: set[int]) -> set[int]:
    """The sessions that these are, or are nested under, and that have no parent."""
    return {pk for pk, parent in links.with_parents(ids).items() if not parent}


def namesakes(sessions: list[Session]) -> QuerySet[Session]:
    """These sessions, also as senders that call the machine something else report them."""
    return named({s.user_id for s in sessions}, {s.name for s in sessions})


def named(user_ids: set[int], names: set[str]) -> QuerySet[Session]:
    # The sum keeps SQLite from starting at the users, each of whom has thousands.
    owned: QuerySet[Session] = Session.objects.alias(owner=F("user") + 0).filter(
        Q(owner__in=user_ids)
    )
    return owned.filter(name__in=names)


class Subagents:
    """Everything nested under some sessions, read with two queries."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self._children: defaultdict[int | None, list[Session]] = defaultdict(list)
        parents = links.with_subagents(session.pk for session in sessions)
        nested = sessions_numbered([pk for pk, parent in parents.items() if parent in parents])
        for _, child in sorted(nested.items()):
            self._children[child.parent_id].append(child)

    def below(self, session: Session) -> list[Session]:
        found = list(self._children[session.pk])
        for child in found:
            found += self._children[child.pk]
        return found

    def usage(self, session: Session) -> Counts:
        return total(child.totals.own for child in self.below(session))

    def cost(self, session: Session) -> dict[str, Decimal]:
        """One cost for the session with its subagents, by currency."""
        costs: defaultdict[str, Decimal] = defaultdict(Decimal)
        for member in (session, *self.below(session)):
            for currency, amount in member.totals.costs.items():
                costs[currency] += amount
        return dict(costs)

    def cost_is_partial(self, session: Session) -> bool:
        return any(member.totals.cost_is_partial for member in (session, *self.below(session)))

    def counted_reporters(self, session: Session) -> list[Session]:
        """Whose reported cost adds to the estimates."""
        return [member for member in (session, *self.below(session)) if member.totals.reported]


@dataclass(frozen=True, slots=True)
class ForkPoint:
    at: datetime | None
    position: int

    @property
    def requests(self) -> Q:
        if self.at is None:
            return Q(position__lte=self.position)
        return Q(at__lt=self.at) | Q(at=self.at, position__lte=self.position)

    def covers(self, row: Request) -> bool:
        """As `requests`."""
        if self.at is None:
            return row.position <= self.position
        return (row.at, row.position) <= (self.at, self.position)


Fork = tuple[Session, Session, ForkPoint]
"""A fork, the origin that it inherits from, and how far."""


class Origins:
    """A session's chain of forks, read with three queries."""

    def __init__(self, session: Session) -> None:
        self.chain = [session]
        """From the session back."""
        self._by_key: dict[str, Request] = {}
        if session.forked_from_id:
            by_id = sessions_numbered(links.with_origins([session.forked_from_id]))
            while origin := by_id.pop(self.chain[-1].forked_from_id or 0, None):
                self.chain.append(origin)
        self._places = {one.pk: place for place, one in enumerate(self.chain)}
        if keys := {fork.forked_after for fork in self.chain[:-1]} - {""}:
            for row in named_requests(session.user_id, keys).order_by("-pk"):
                self._by_key |= {row.key: row, row.second_key: row}

    def __contains__(self, session: Session) -> bool:
        return session.pk in self._places

    def forks_from(self, session: Session) -> Iterator[Fork]:
        """Each from this member of the chain back."""
        place = self._places[session.pk]
        while place + 1 < len(self.chain):
            fork, place = self.chain[place], place + 1
            point = ForkPoint(fork.forked_at, fork.forked_position)
            if fork.forked_after:
                if (last := self._by_key.get(fork.forked_after)) is None:
                    break  # Until it arrives, nothing is known to come before it.
                point = ForkPoint(last.at, last.position)
                # The request may be one that the origin had itself inherited.
                place = max(place, self._places.get(last.session_id, 0))
            yield fork, self.chain[place], point


def named_requests(user_id: int, keys: Collection[str]) -> QuerySet[Request]:
    """By either of their keys."""
    by_second = Q(user=user_id, second_key__in=keys) & ~Q(second_key="")
    return Request.objects.filter(Q(user=user_id, key__in=keys) | by_second)


def fork_points(session: Session) -> Iterator[Fork]:
    """Each fork from this one back."""
    return Origins(session).forks_from(session)


def inherited(session: Session) -> Counts:
    """Its origins' own usage, each up to the point at which the next was forked from it."""
    wanted: defaultdict[type[Request | Turn | Claim], list[Q]] = defaultdict(list)
    for fork, origin, point in fork_points(session):
        theirs, until = Q(session=origin.pk), Q(at__lte=point.at or fork.created_at)
        if origin.totals.rows.requests:
            wanted[Request].append(theirs & point.requests)
        if origin.totals.turn_reports:
            wanted[Turn].append(theirs & until)
        if origin.totals.unattributed.tokens:
            before = Request.objects.filter(theirs, point.requests).values("key")
            stretches = Q(since__isnull=False) & until
            wanted[Claim].append(theirs & (Q(last_request__in=before) | stretches))
    return total(
        summed(table.objects.filter(Q(*some[n : n + _AT_ONCE], _connector=Q.OR)))
        for table, some in wanted.items()
        for n in range(0, len(some), _AT_ONCE)
    )
