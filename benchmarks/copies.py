"""A large history, made quickly from a small one."""

import sqlite3
from contextlib import closing
from pathlib import Path

COPIES = 9
_SHIFT = 10_000
"""Between the ids of a session and of its next copy."""


def multiply(database: Path) -> None:
    """Copies every session, with its requests, as if each had happened ten times."""
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("PRAGMA synchronous=OFF")
        db.execute("PRAGMA cache_size=-2000000")
        changes = {
            "session": {"id": "id + :shift", "name": "name || '/' || :shift"},
            "request": {
                "id": "NULL",
                "session_id": "session_id + :shift",
                "key": "key || '/' || :shift",
            },
        }
        for table, changed in changes.items():
            name = f"sessions_app_{table}"
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({name})")]
            values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
            (last,) = db.execute(f"SELECT max(id) FROM {name}").fetchone()
            for copy in range(1, COPIES + 1):
                insert = f"INSERT INTO {name} SELECT {values} FROM {name} WHERE id <= {last}"
                db.execute(insert, {"shift": copy * _SHIFT})
        summed = ("requests", "input", "output", "cache_read", "coarse", "fine")
        tenfold = ", ".join(f"{column} = {column} * {COPIES + 1}" for column in summed)
        db.execute(f"UPDATE sessions_app_tally SET {tenfold}")
        days = "SELECT DISTINCT quarter / 96, user_id FROM sessions_app_tally"
        db.execute(f"INSERT OR IGNORE INTO sessions_app_staleday (day, whose) {days}")
