"""Finding a family's recent usage without going through its thousands of subagents."""

from collections.abc import Iterable
from datetime import datetime

from sessions_app.ledger.family import below
from sessions_app.models import Charge, Claim, Request, Turn, links

MANY_SUBAGENTS = 50
MOST_ROWS = 2_000
"""Of one user, in each table. With more since then, as in an import, the family is the fewer."""


def if_small(heads: set[int]) -> set[int] | None:
    """As `below`, or None if they are many."""
    found = links.with_subagents(heads, MANY_SUBAGENTS)
    return heads | found.keys() if len(found) < MANY_SUBAGENTS else None


def among(ids: Iterable[int], heads: set[int]) -> set[int]:
    """Those of these sessions that are one of the heads, or below one."""
    parents = links.with_parents(wanted := set(ids))
    return {pk for pk in wanted if not heads.isdisjoint(links.upwards(pk, parents))}


def at_work_since(heads: set[int], user_id: int, since: datetime) -> set[int]:
    """The heads, and at least those below them that have any usage from then on."""
    if (family := if_small(heads)) is not None:
        return family
    active: set[int] = set()
    for table in (Request, Turn, Claim, Charge):
        rows = table.objects.filter(user=user_id, at__gte=since).values_list("session", flat=True)
        if len(holders := list(rows[:MOST_ROWS])) == MOST_ROWS:
            return below(heads)
        active.update(holders)
    return heads | among(active, heads)
