"""The agents whose own records Ullage reads, and finding those records."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ullage.sources import codex, gemini, goose, opencode, qwen
from ullage.sources.claude_code import store as claude_code
from ullage.sources.records.store import Cursor, RecordFile, Store

STORES: list[Store] = [
    opencode.STORE,
    goose.STORE,
    qwen.STORE,  # Before Claude Code, whose rows its own resemble.
    claude_code.STORE,
    codex.STORE,
    gemini.STORE,
]

_BESIDE_DATABASE = (".db-wal", ".db-shm", ".db-journal")
_RECORD_FOLDERS = frozenset({"projects", "sessions", "tmp"})
_CREDENTIALS = re.compile(
    r"(mcp-)?auth\.json|.*(credentials|oauth|secrets|accounts).*\.(json|yaml)|settings\.json|\.env"
)
_OPENCODE = re.compile(r"opencode(-.+)?\.db")
_BESIDE_OPENCODE = frozenset(
    {"bin", "log", "plans", "repos", "snapshot", "storage", "tool-output", "worktree"}
)


def usual_folders() -> list[Path]:
    """An agent that keeps a database gives that file instead. Claude Code's come first."""
    stores = sorted(STORES, key=lambda store: store is not claude_code.STORE)
    return [folder.expanduser() for store in stores for folder in store.usual_folders()]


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
    for folder, subfolders, all_names in os.walk(path, followlinks=True):
        visited.add(os.path.realpath(folder))
        names, subfolders[:] = _worth_opening(all_names, subfolders)
        subfolders[:] = sorted(
            n for n in subfolders if os.path.realpath(Path(folder, n)) not in visited
        )
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def _worth_opening(names: list[str], subfolders: list[str]) -> tuple[list[str], list[str]]:
    """An agent's data folder also holds its keys, and opencode's whole copies of projects."""
    is_opencodes = any(map(_OPENCODE.fullmatch, names))
    if is_opencodes:
        subfolders = [name for name in subfolders if name not in _BESIDE_OPENCODE]
    if is_opencodes or not _RECORD_FOLDERS.isdisjoint(subfolders):
        names = [name for name in names if not _CREDENTIALS.fullmatch(name)]
    return [name for name in names if not name.endswith(_BESIDE_DATABASE)], subfolders
