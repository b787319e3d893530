"""How far each transcript has been read and acknowledged, kept between runs of the watcher."""

import json
import os
import sqlite3
from dataclasses import asdict
from pathlib import Path

from ullage.home import private_folder
from ullage.transcripts.files import DIALECTS, Bookmark


class Bookmarks:
    """Losing them costs only time: reading a file again counts nothing twice."""

    def __init__(self, path: Path) -> None:
        private_folder(path.parent.parent)
        private_folder(path.parent)
        self._db = sqlite3.connect(path, timeout=10)
        self._db.execute("CREATE TABLE IF NOT EXISTS bookmarks (path BLOB PRIMARY KEY, mark TEXT)")

    def get(self, path: Path) -> Bookmark | None:
        found = self._db.execute("SELECT mark FROM bookmarks WHERE path = ?", (os.fsencode(path),))
        for (stored,) in found.fetchall():
            kind, fields = json.loads(stored)
            return Bookmark(**{**fields, "dialect": DIALECTS[kind](**fields["dialect"])})
        return None

    def save(self, marks: dict[Path, Bookmark]) -> None:
        rows = [
            (os.fsencode(path), json.dumps([type(mark.dialect).__name__, asdict(mark)]))
            for path, mark in marks.items()
        ]
        with self._db:
            self._db.executemany("REPLACE INTO bookmarks VALUES (?, ?)", rows)

    def close(self) -> None:
        self._db.close()
