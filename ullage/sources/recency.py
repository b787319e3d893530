"""The order in which a history is read: what people are working on reaches the board first."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from ullage.sources.records.store import RecordFile
from ullage.wire import UUID_PATTERN

_PLAIN = (".jsonl", ".jsonl.record")
_TAIL_BYTES = 16 * 1024
_TIMESTAMP = re.compile(rb'"timestamp": ?"([-+:.\w]{10,40})"')
_SESSION_ID = re.compile(UUID_PATTERN)

File = TypeVar("File", bound=os.PathLike[str])


def newest_first(files: Iterable[File]) -> list[File]:
    """A session's file stays together with those in the folder named after it, its subagents'."""
    listed = [(file, Path(file)) for file in files]
    sessions = {path.stem for _, path in listed if _SESSION_ID.fullmatch(path.stem)}
    families: dict[str | Path, list[File]] = {}
    for file, path in listed:
        owners = (name for name in (path.stem, *reversed(path.parts)) if name in sessions)
        families.setdefault(next(owners, path), []).append(file)
    ordered = sorted(families.values(), key=lambda some: -max(map(_last_active, some)))
    return [file for family in ordered for file in family]


def _last_active(file: os.PathLike[str]) -> float:
    """By its last row where that tells, since a file that was copied looks fresh."""
    path = Path(file)
    with suppress(OSError):
        if path.name.endswith(_PLAIN) and (written := _time_of_last_row(path)):
            return written
        wal = path.with_name(f"{path.name}-wal")
        return max(changed for _, changed in RecordFile(path, (wal,)).stamp()) / 1e9
    return 0


def _time_of_last_row(path: Path) -> float | None:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        stamps = _TIMESTAMP.findall(file.read(_TAIL_BYTES))
    with suppress(IndexError, ValueError, OverflowError):
        return datetime.fromisoformat(stamps[-1].decode()).timestamp()
    return None
