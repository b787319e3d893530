"""How far each transcript has been read and acknowledged, kept between runs of the watcher."""

import json
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from ullage.client.home import private_folder
from ullage.sources import agents, qwen
from ullage.sources.claude_code import store as claude_code
from ullage.sources.records.store import Cursor


class Bookmarks:
    """Losing them costs only time: reading a file again counts nothing twice."""

    def __init__(self, path: Path) -> None:
        private_folder(path.parent.parent)
        private_folder(path.parent)
        self._db = sqlite3.connect(path, timeout=10)
        self._db.execute("CREATE TABLE IF NOT EXISTS bookmarks (path BLOB PRIMARY KEY, mark TEXT)")

    def get(self, path: Path) -> Cursor | None:
        found = self._db.execute("SELECT mark FROM bookmarks WHERE path = ?", (os.fsencode(path),))
        for (stored,) in found.fetchall():
            name, dumped = json.loads(stored)
            if name == claude_code.STORE.name and _is_qwens(path):
                return None  # An earlier release took it for Claude Code's, and found nothing.
            stores = (store for store in agents.STORES if store.name == name)
            return next((store.load(dumped) for store in stores), None)
        return None

    def save(self, marks: dict[Path, Cursor]) -> None:
        rows = [
            (os.fsencode(path), json.dumps([cursor.store_name, cursor.dump()]))
            for path, cursor in marks.items()
        ]
        with self._db:
            self._db.executemany("REPLACE INTO bookmarks VALUES (?, ?)", rows)

    def close(self) -> None:
        self._db.close()


def _is_qwens(path: Path) -> bool:
    with suppress(OSError):
        return qwen.is_chat(path)
    return False
