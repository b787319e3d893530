"""The names of Codex's threads, which it keeps in one file above its rollouts."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ullage.json_fields import text
from ullage.sources.records.lines import parse

INDEX = "session_index.jsonl"
_ROLLOUT_FOLDERS = ("sessions", "archived_sessions")


def thread_names(rollout: Path) -> Mapping[str, str]:
    for folder in rollout.absolute().parents:
        if folder.name in _ROLLOUT_FOLDERS:
            with suppress(OSError):
                status = (index := folder.with_name(INDEX)).stat()
                return _read(index, status.st_size, status.st_mtime_ns)
    return {}


@lru_cache(maxsize=4)
def _read(index: Path, *_stamp: int) -> Mapping[str, str]:
    """A renaming is appended, so the last row counts."""
    with index.open("rb") as file:
        rows = (row for line in file for row in parse(line)[0])
        pairs = [(text(row.get("id")), text(row.get("thread_name"))) for row in rows]
    return {thread: name for thread, name in pairs if thread and name}
