"""Following the links between sessions in one query, however long their chains are.

Each gives the sessions that it began with and all that it reached, as ids with their parents' ids.
"""

from collections.abc import Iterable, Iterator, Mapping

from django.db import connection

Parents = dict[int, int | None]

_TO_PARENT, _TO_CHILDREN = "next.id = own.parent_id", "next.parent_id = own.id"
_TO_ORIGIN, _TO_FORKS = "next.id = own.forked_from_id", "next.forked_from_id = own.id"


def with_parents(ids: Iterable[int]) -> Parents:
    return _reached(ids, _TO_PARENT)


def with_subagents(ids: Iterable[int], most: int | None = None) -> Parents:
    return _reached(ids, _TO_CHILDREN, most=most)


def with_origins(ids: Iterable[int]) -> Parents:
    return _reached(ids, _TO_ORIGIN)


def with_relatives(ids: Iterable[int]) -> Parents:
    return _reached(ids, _TO_PARENT, _TO_CHILDREN, _TO_ORIGIN, _TO_FORKS)


def upwards(pk: int | None, parents: Mapping[int, int | None]) -> Iterator[int]:
    while pk:
        yield pk
        pk = parents.get(pk)


def _reached(ids: Iterable[int], *steps: str, most: int | None = None) -> Parents:
    if not (listed := ", ".join(f"{pk:d}" for pk in ids)):
        return {}
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH RECURSIVE own(id, parent_id, forked_from_id) AS (
                SELECT id, parent_id, forked_from_id FROM sessions_app_session
                WHERE id IN ({listed})
                UNION
                SELECT next.id, next.parent_id, next.forked_from_id
                FROM own JOIN sessions_app_session next ON {" OR ".join(steps)}
            ) SELECT id, parent_id FROM own {f"LIMIT {most:d}" if most else ""}"""
        )
        return dict(cursor.fetchall())
