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
    mode = "" if user_ids is None else "_shared"
    locks = [f"SELECT pg_advisory_xact_lock{mode}({_LOCK_SPACE}, {_EVERYTHING})"]
    for user_id in sorted(user_ids or ()):
        locks.append(f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, {user_id:d})")
    with connection.cursor() as cursor:
        cursor.execute("; ".join(locks))  # In order, and in one round trip.
