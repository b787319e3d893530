"""How the board nests subagents, and what a session takes from those above and below it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from django.db.models import QuerySet

from sessions_app.db.prepared import prepared
from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.models import Budget, Session, links
from sessions_app.models.links import upwards as upwards
from sessions_app.models.sessions import SessionQuerySet, sessions_numbered

SUBAGENTS_SHOWN = 4
SUBAGENT_DEPTH_SHOWN = 3
"""Deeper ones are shown only on the way to one that needs attention."""

Row = tuple[Session, int, int]
"""A session with its depth, and how many of its subagents are left folded."""


def parents_from(ids: Iterable[int]) -> dict[int, int | None]:
    """The parent of each of these sessions and of all above them."""
    return links.with_parents(ids)


def nested(heads: list[Session], among: SessionQuerySet, urgent: Collection[int]) -> list[Row]:
    """Each head, followed by its subagents: the most urgent, then the newest.

    `urgent` may give, by id, an urgency that one takes from those below it.
    """
    lifted = urgent if isinstance(urgent, Mapping) else {}
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    shown: dict[int, list[int]] = {}
    level, depth = [head.pk for head in heads], 0
    while level:
        found = among.filter(parent__in=level).values_list("urgency", "pk", "parent")
        for _, pk, parent in sorted(
            found, key=lambda c: (min(c[0], lifted.get(c[1], c[0])), -c[1])
        ):
            children[parent].append(pk)
        for pk in level:
            first = children[pk][:SUBAGENTS_SHOWN]
            shown[pk] = [c for c in first if depth < SUBAGENT_DEPTH_SHOWN or c in urgent]
        level, depth = [child for pk in level for child in shown[pk]], depth + 1

    subagents = sessions_numbered([child for some in shown.values() for child in some])
    rows, waiting = [], [(head, 0) for head in reversed(heads)]
    while waiting:
        session, depth = waiting.pop()
        rows.append((session, depth, len(children[session.pk]) - len(shown[session.pk])))
        waiting += (
            (subagents[c], depth + 1) for c in reversed(shown[session.pk]) if c in subagents
        )
    return rows


def spent_budgets(sessions: Collection[Session]) -> dict[int, str]:
    """By id, why each session must stop: its own budget is spent, or one above it."""
    return {pk: reason for pk, reason in budgets_over(sessions).items() if reason}


def budgets_over(sessions: Collection[Session]) -> dict[int, str | None]:
    """As `spent_budgets`, with None for each session whose budgets still have room."""
    parents = {session.pk: session.parent_id for session in sessions}
    parents |= parents_from(pk for pk in parents.values() if pk and pk not in parents)
    ids = [pk for (pk,) in _capped_among(parents.keys())]
    capped = list(Session.objects.filter(pk__in=ids).select_related("budget")) if ids else []
    subagents = Subagents(capped)
    standings = {session.pk: budgets.standing(session, subagents) for session in capped}
    reasons = {
        session.pk: [
            one.reason for pk in upwards(session.pk, parents) if (one := standings.get(pk))
        ]
        for session in sessions
    }
    return {pk: next(filter(None, some), None) for pk, some in reasons.items() if some}


@prepared
def _capped_among(ids: Collection[int]) -> QuerySet[Budget, tuple[int]]:
    return Budget.objects.filter(session__in=ids).values_list("session")
