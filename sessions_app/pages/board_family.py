"""How the board nests subagents, and what a session takes from those above and below it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.models import Session
from sessions_app.models.sessions import SessionQuerySet

SUBAGENTS_SHOWN = 4
SUBAGENT_DEPTH_SHOWN = 3
"""Deeper ones are shown only on the way to one that needs attention."""

Row = tuple[Session, int, int]
"""A session with its depth, and how many of its subagents are left folded."""


def parents_from(ids: Iterable[int]) -> dict[int, int | None]:
    """The parent of each of these sessions and of all above them, with a query for each level."""
    parents: dict[int, int | None] = {}
    level = set(ids)
    while level:
        found = dict(Session.objects.filter(pk__in=level).values_list("pk", "parent"))
        parents |= found
        level = {pk for pk in found.values() if pk and pk not in parents}
    return parents


def upwards(pk: int | None, parents: Mapping[int, int | None]) -> Iterator[int]:
    while pk:
        yield pk
        pk = parents.get(pk)


def nested(heads: list[Session], among: SessionQuerySet, urgent: Collection[int]) -> list[Row]:
    """Each head, followed by its subagents in the order of `among`."""
    children: defaultdict[int | None, list[Session]] = defaultdict(list)
    shown: dict[int, list[Session]] = {}
    level, depth = heads, 0
    while level:
        for child in among.filter(parent__in=level):
            children[child.parent_id].append(child)
        for session in level:
            first = children[session.pk][:SUBAGENTS_SHOWN]
            shown[session.pk] = [c for c in first if depth < SUBAGENT_DEPTH_SHOWN or c.pk in urgent]
        level, depth = [child for session in level for child in shown[session.pk]], depth + 1

    rows, waiting = [], [(head, 0) for head in reversed(heads)]
    while waiting:
        session, depth = waiting.pop()
        rows.append((session, depth, len(children[session.pk]) - len(shown[session.pk])))
        waiting += ((child, depth + 1) for child in reversed(shown[session.pk]))
    return rows


def spent_budgets(sessions: Collection[Session]) -> dict[int, str]:
    """By id, why each session must stop: its own budget is spent, or one above it."""
    parents = {session.pk: session.parent_id for session in sessions}
    parents |= parents_from(pk for pk in parents.values() if pk and pk not in parents)
    capped = Session.objects.filter(pk__in=parents, budget__isnull=False).select_related("budget")
    subagents = Subagents(capped)
    standings = {session.pk: budgets.standing(session, subagents) for session in capped}
    spent = {pk: one.reason for pk, one in standings.items() if one and one.reason}
    nearest = ((s.pk, next((p for p in upwards(s.pk, parents) if p in spent), 0)) for s in sessions)
    return {pk: spent[holder] for pk, holder in nearest if holder}
