"""Keeping the writers of several processes apart."""

from collections.abc import Iterable

from django.db import connection

_LOCK_SPACE = 0x756C6C61
_EVERYTHING = 0


def lock_writes(user_ids: Iterable[int] | None = None) -> None:
    """Until the transaction ends, keep other processes from writing these users' data, or any.

    Sessions, families and request ids never cross users, so writers for different users run side
    by side. On SQLite, every transaction already holds the one write lock.
    """
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        mode = "" if user_ids is None else "_shared"
        cursor.execute(f"SELECT pg_advisory_xact_lock{mode}(%s, %s)", [_LOCK_SPACE, _EVERYTHING])
        for user_id in sorted(user_ids or ()):
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [_LOCK_SPACE, user_id])
