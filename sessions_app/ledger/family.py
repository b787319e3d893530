"""Usage that is derived from a session's relatives: what it inherited, and what it nests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import Q, QuerySet, Sum

from sessions_app.core.ledger import COUNT_NAMES, Counts, total
from sessions_app.models import Request, Session
from sessions_app.models.ledger import Usage

SUMS = {f"sum_{name}": Sum(name, default=0) for name in COUNT_NAMES}


def summed(rows: QuerySet[Usage]) -> Counts:
    return Counts(*rows.aggregate(**SUMS).values())


def relatives_of(ids: Iterable[int]) -> set[int]:
    """These sessions and all that are joined to them through parents and forks."""
    found, edge = set(ids), set(ids)
    while edge:
        linked = Session.objects.filter(
            Q(pk__in=edge) | Q(parent__in=edge) | Q(forked_from__in=edge)
        ).values_list("pk", "parent", "forked_from")
        edge = {pk for links in linked for pk in links if pk} - found
        found |= edge
    return found


def below(ids: set[int]) -> set[int]:
    """These sessions and their subagents, at any depth."""
    found, level = set(ids), ids
    while level:
        level = set(Session.objects.filter(parent__in=level).values_list("pk", flat=True)) - found
        found |= level
    return found


def heads_of(ids: set[int]) -> set[int]:
    """The sessions that these are, or are nested under, and that have no parent."""
    heads: set[int] = set()
    while ids:
        parents = dict(Session.objects.filter(pk__in=ids).values_list("pk", "parent"))
        heads |= {pk for pk, parent in parents.items() if not parent}
        ids = set(filter(None, parents.values()))
    return heads


def namesakes(sessions: list[Session]) -> QuerySet[Session]:
    """These sessions, also as senders that call the machine something else report them."""
    users, names = {s.user_id for s in sessions}, {s.name for s in sessions}
    return Session.objects.filter(user__in=users, name__in=names)


class Subagents:
    """Everything nested under some sessions, read with one query for each level."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self._children: defaultdict[int | None, list[Session]] = defaultdict(list)
        level = {session.pk for session in sessions}
        asked = set(level)
        while level:
            children = list(Session.objects.filter(parent__in=level).order_by("pk"))
            for child in children:
                self._children[child.parent_id].append(child)
            level = {child.pk for child in children} - asked
            asked |= level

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
class _ForkPoint:
    at: datetime | None
    position: int

    @property
    def requests(self) -> Q:
        if self.at is None:
            return Q(position__lte=self.position)
        return Q(at__lt=self.at) | Q(at=self.at, position__lte=self.position)


def fork_points(session: Session) -> Iterator[tuple[Session, Session, _ForkPoint]]:
    """Each fork from this one back, with the origin that it inherits from, and how far."""
    chain = [session]
    while origin := chain[-1].forked_from:
        chain.append(origin)

    index = 0
    while index + 1 < len(chain):
        fork, origins = chain[index], [origin.pk for origin in chain[index + 1 :]]
        point, index = _ForkPoint(fork.forked_at, fork.forked_position), index + 1
        if fork.forked_after:
            last = Request.objects.filter(
                Q(user=fork.user_id, key=fork.forked_after)
                | (Q(user=fork.user_id, second_key=fork.forked_after) & ~Q(second_key=""))
            ).first()
            if last is None:
                break  # Until it arrives, nothing is known to come before it.
            point = _ForkPoint(last.at, last.position)
            # The request may be one that the origin had itself inherited.
            index += origins.index(last.session_id) if last.session_id in origins else 0
        yield fork, chain[index], point


def inherited(session: Session) -> Counts:
    """Its origins' own usage, each up to the point at which the next was forked from it."""
    counts = Counts()
    for fork, origin, point in fork_points(session):
        if origin.totals.rows.requests:
            counts += summed(origin.requests.filter(point.requests))
        if origin.totals.turn_reports:
            counts += summed(origin.turns.filter(at__lte=point.at or fork.created_at))
        if origin.totals.unattributed.tokens:
            before = origin.requests.filter(point.requests).values("key")
            stretches = Q(since__isnull=False, at__lte=point.at or fork.created_at)
            counts += summed(origin.claims.filter(Q(last_request__in=before) | stretches))
    return counts
