"""The agents whose own records Ullage reads, and finding those records."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ullage.sources import claude_code, codex
from ullage.sources.records.store import Cursor, RecordFile, Store

STORES: list[Store] = [
    claude_code.STORE,
    codex.STORE,
]


def usual_folders() -> list[Path]:
    return [folder.expanduser() for store in STORES for folder in store.usual_folders()]


def records_in(paths: Iterable[Path]) -> list[RecordFile]:
    """The files at or under these paths that are named like some agent's records."""
    found = (store.find(file) for path in paths for file in files_in(path) for store in STORES)
    return list(dict.fromkeys(filter(None, found)))


def start_reading(path: Path) -> Cursor | None:
    """A cursor at the file's start, if its content is some agent's records."""
    return next(filter(None, (store.start(path) for store in STORES)), None)


def files_in(path: Path) -> Iterator[Path]:
    """A folder's own files come before its subfolders', so a session before its subagents."""
    if path.is_file():
        yield path
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        visited.add(os.path.realpath(folder))
        subfolders[:] = sorted(
            n for n in subfolders if os.path.realpath(Path(folder, n)) not in visited
        )
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))
