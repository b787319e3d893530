"""A folder with one file for each running process, read again and again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from ullage.sources.claude_code import registry
from ullage.sources.claude_code.registry import Entry
from ullage.sources.running import processes

PLAUSIBLE_SECONDS = 60.0
"""How long before a file changes its new status can have begun."""
WRITING_SECONDS = 0.02


@dataclass(slots=True)
class Seen:
    entry: Entry
    stamp: object
    since: float
    """When its status began."""
    process: psutil.Process | None
    moves: bool = False
    """Its process cannot be tested from here, but the file has been seen to change."""

    @property
    def runs(self) -> bool:
        return processes.runs(self.process) if self.process else self.moves


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[Path, Seen] = {}
        self._has_looked = False

    def look(self) -> list[Seen]:
        """A file that cannot be read just now stays as it was."""
        try:
            # The folder also holds keys, which are never opened.
            paths = [path for path in self.path.iterdir() if path.suffix == ".json"]
        except (FileNotFoundError, NotADirectoryError):
            paths = []
        except OSError:
            paths = list(self._files)
        self._files = {path: self._files[path] for path in paths if path in self._files}
        for path in paths:
            with suppress(OSError):
                self._read(path)
        self._has_looked = True
        return list(self._files.values())

    def _read(self, path: Path) -> None:
        status, old = path.stat(), self._files.get(path)
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        if (old and old.stamp == stamp) or not (path.is_file() and (entry := registry.read(path))):
            return
        if old and (old.entry.pid, old.entry.process_start) != (entry.pid, entry.process_start):
            old = None
        since = min(entry.status_at or entry.written_at, entry.written_at)
        if self._has_looked and since < entry.written_at - PLAUSIBLE_SECONDS:
            since = entry.written_at
        if old and old.entry.session != entry.session:
            # `/clear` changes the id first, while the status is still that of the command.
            if entry.status == "busy" and since < (
                entry.session_at or entry.written_at - WRITING_SECONDS
            ):
                entry = replace(entry, status="idle")
            since = max(since, min(entry.session_at or entry.written_at, entry.written_at))
        elif old and entry.status_at and _status_of(old.entry) == _status_of(entry):
            since = old.since
        process = old.process if old and old.process else processes.find(entry)
        moves = bool(old) and processes.is_out_of_sight(entry)
        self._files[path] = Seen(entry, stamp, since, process, moves)


def _status_of(entry: Entry) -> tuple[object, ...]:
    return entry.status, entry.reason, entry.status_at
