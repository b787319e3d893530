"""A quick look at the transcripts that the watcher would send, from their first lines alone."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ullage.sources.agents import files_in
from ullage.sources.records.store import Store

MAX_FILES = 2_000
_HEAD_BYTES = 64 * 1024


def project_folders(stores: Iterable[Store]) -> list[str]:
    """The last used comes first."""
    found = (_first_text(path, "cwd") for path in _newest_first(stores)[:MAX_FILES])
    return list(dict.fromkeys(filter(None, found)))


def newest_version(store: Store) -> str | None:
    found = (_first_text(path, "(?:cli_)?version") for path in _newest_first([store])[:20])
    return next(filter(None, found), None)


def _newest_first(stores: Iterable[Store]) -> list[Path]:
    written: dict[Path, float] = {}
    for folder in (folder for store in stores for folder in store.usual_folders()):
        for path in files_in(folder.expanduser()):
            if path.suffix == ".jsonl":
                with suppress(OSError):
                    written[path] = path.stat().st_mtime
    return sorted(written, key=written.__getitem__, reverse=True)


def _first_text(path: Path, key: str) -> str | None:
    with suppress(OSError, ValueError), path.open("rb") as file:
        found = re.search(rf'"{key}": ?("(?:[^"\\]|\\.)*+")'.encode(), file.read(_HEAD_BYTES))
        return found and json.loads(found[1])
    return None
