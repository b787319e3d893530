"""Events that wait on disk while the server is away.

Senders with one destination share a spool, so what an ended process left is delivered by the
next. Every event has an id, which makes it harmless for two of them to deliver the same one.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ullage.client.home import private_folder


class Spooled(NamedTuple):
    position: int
    source: str
    event: str


class Spool:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path = path
        self._max_bytes = max_bytes

    def append(self, source: str, events: Sequence[str]) -> int:
        """Returns how many of the oldest events were dropped to make room."""
        with self._transaction() as db:
            # A position is the count of bytes ever spooled, so the bound needs no scan.
            (end,) = db.execute("SELECT bytes FROM written").fetchone()
            rows = [(end := end + len(event), source, event) for event in events]
            db.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
            db.execute("UPDATE written SET bytes = ?", (end,))
            oldest_kept = end - self._max_bytes
            return db.execute("DELETE FROM events WHERE position <= ?", (oldest_kept,)).rowcount

    def oldest(self, count: int) -> list[Spooled]:
        if not self._path.exists():
            return []
        with self._transaction() as db:
            rows = db.execute("SELECT * FROM events ORDER BY position LIMIT ?", (count,))
            return [Spooled(*row) for row in rows]

    def count(self) -> int:
        with self._transaction() as db:
            return int(db.execute("SELECT count(*) FROM events").fetchone()[0])

    def discard_through(self, position: int) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM events WHERE position <= ?", (position,))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        private_folder(self._path.parent.parent)
        private_folder(self._path.parent)
        with closing(sqlite3.connect(self._path, timeout=2, isolation_level=None)) as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.execute(
                "CREATE TABLE IF NOT EXISTS events "
                "(position INTEGER PRIMARY KEY, source TEXT, event TEXT)"
            )
            db.execute("CREATE TABLE IF NOT EXISTS written AS SELECT 0 AS bytes")
            yield db
