"""Reading another program's SQLite database without changing it or holding up its writer."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ullage.json_fields import Json
from ullage.sources.records.store import RecordFile

SUFFIXES = (".db", ".sqlite", ".sqlite3")
ROWS_AT_ONCE = 500
ROWS_REMEMBERED = 50
WAIT_SECONDS = 2.0
SETTLED_AFTER_SECONDS = 1.5

_HEADER = b"SQLite format 3\0"
_JOURNAL_MODE, _WAL_MODE = slice(18, 19), b"\2"


class UnknownSchema(Exception):
    pass


class DatabaseFile(RecordFile):
    def stamp(self) -> list[tuple[int, int]]:
        """Changes once more after the last write, since a commit shows only when it is synced."""
        stamps = super().stamp()
        age = time.time() - max(written for _, written in stamps) / 1e9
        return [*stamps, (abs(age) < SETTLED_AFTER_SECONDS, 0)]


def database_at(path: Path) -> RecordFile | None:
    """Judged by the name of the database itself, or of its `-wal`."""
    if not (name := path.name.removesuffix("-wal")).endswith(SUFFIXES):
        return None
    return DatabaseFile(path.with_name(name), (_wal_of(path.with_name(name)),))


def is_sqlite(path: Path) -> bool:
    return _header_of(path).startswith(_HEADER)


def _header_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _wal_of(path: Path) -> Path:
    real = Path(os.path.realpath(path))
    return real.with_name(f"{real.name}-wal")


class Database:
    """Each query is read to its end at once, so no lock is held while events are being sent."""

    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.realpath(path))
        self._held = ExitStack()
        self._connect()

    def _connect(self) -> None:
        """With `mode=ro` alone, SQLite would create `-wal` and `-shm`, and write to the latter."""
        path, wal, options = self._path, _wal_of(self._path), "mode=ro"
        self._unlocked_at = None
        if wal.exists() and Path(f"{path}-shm").exists():
            options += "&readonly_shm=1"
        elif wal.exists() and wal.stat().st_size:
            # As in a backup. SQLite reads a `-wal` only through a `-shm`, which it must make.
            copies = self._held.enter_context(TemporaryDirectory())
            path, _ = (Path(shutil.copyfile(f, Path(copies, f.name))) for f in (path, wal))
        elif _header_of(path)[_JOURNAL_MODE] == _WAL_MODE:
            # Nobody has it open, so the file itself holds every row.
            options, self._unlocked_at = "immutable=1", RecordFile(path).stamp()
        uri = f"{path.as_uri()}?{options}"
        self._db = sqlite3.connect(uri, timeout=WAIT_SECONDS, uri=True, isolation_level=None)
        self._held.callback(self._db.close)
        self._db.row_factory = sqlite3.Row
        self._db.text_factory = lambda stored: stored.decode(errors="replace")

    def close(self) -> None:
        self._held.close()

    def rows(self, query: str, *values: object) -> list[Json]:
        while True:
            try:
                rows = list(map(dict, self._db.execute(query, values).fetchall()))
                if not self._was_overwritten():
                    return rows
            except sqlite3.DatabaseError:
                if not self._was_overwritten():
                    raise
            self.close()
            self._connect()

    def _was_overwritten(self) -> bool:
        """Its program may start, and write to the file, while that is read without a lock."""
        return bool(self._unlocked_at) and self._unlocked_at != RecordFile(self._path).stamp()

    def row(self, query: str, *values: object) -> Json:
        return next(iter(self.rows(f"{query} LIMIT 1", *values)), {})

    def columns(self, table: str) -> set[str]:
        return {row["name"] for row in self.rows("SELECT name FROM pragma_table_info(?)", table)}

    def require(self, **tables: str) -> None:
        """Takes each table's columns, with spaces between them."""
        for table, wanted in tables.items():
            if missing := sorted(set(wanted.split()) - self.columns(table)):
                raise UnknownSchema(f"its table {table} lacks {', '.join(missing)}")

    def last_row(self, table: str) -> int:
        return self.row(f"SELECT max(rowid) AS last FROM {table}")["last"] or 0

    def between(self, table: str, columns: str, after: int, last: int) -> Iterator[Json]:
        """In the order of insertion, each with its `number`."""
        query = f"SELECT rowid AS number, {columns} FROM {table} WHERE rowid > ? AND rowid <= ?"
        while page := self.rows(f"{query} ORDER BY rowid LIMIT {ROWS_AT_ONCE}", after, last):
            yield from page
            after = page[-1]["number"]


@dataclass
class Place:
    """How far a table has been read. Its rows may be deleted, and their numbers used again."""

    last_rows: list[list[object]] = field(default_factory=list)
    """Newest first, the number of each and what tells it from another with that number."""
    count: int = 0

    @classmethod
    def of(cls, db: Database, table: str, identity: str, last: int) -> "Place":
        query = f"SELECT rowid, hex({identity}) FROM {table} WHERE rowid <= ? ORDER BY rowid DESC"
        rows = db.rows(f"{query} LIMIT {ROWS_REMEMBERED}", last)
        return cls([list(row.values()) for row in rows], _count(db, table, last))

    def found_in(self, db: Database, table: str, identity: str) -> int:
        """The number of the row to go on after: 0 if this is another database altogether."""
        query = f"SELECT rowid AS number FROM {table} WHERE rowid = ? AND hex({identity}) = ?"
        for gone, remembered in enumerate(self.last_rows):
            if number := db.row(query, *remembered).get("number"):
                # A restored database may hold earlier rows that the last one had lost.
                return number if _count(db, table, number) <= self.count - gone else 0
        return 0


def _count(db: Database, table: str, last: int) -> int:
    """By subtraction, since only a count of the whole table is quick."""
    later = f"SELECT count(*) FROM {table} WHERE rowid > ?"
    return int(db.row(f"SELECT (SELECT count(*) FROM {table}) - ({later}) AS n", last)["n"])


def json_in(row: Json, column: str) -> Json:
    try:
        parsed = json.loads(row[column] or "{}")
    except (TypeError, ValueError, RecursionError):
        raise ValueError(f"{column} is not valid JSON") from None
    if not isinstance(parsed, dict):
        raise ValueError(f"{column} is not a JSON object")
    return parsed
