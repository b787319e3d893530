"""Reading the database as it was at one moment, while writers go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connection, connections

_BEGIN = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
_reading: set[object] = set()
"""The connections that are in a snapshot."""


@contextmanager
def snapshot() -> Iterator[None]:
    """Only for reading. `atomic` would take SQLite's write lock."""
    database = connections[DEFAULT_DB_ALIAS]
    if connection.in_atomic_block or database in _reading:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(_BEGIN[connection.vendor])
        _reading.add(database)
        try:
            yield
        finally:
            _reading.remove(database)
            cursor.execute("ROLLBACK")
