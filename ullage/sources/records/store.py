"""The interface to an agent's own records: find them, then read on from a cursor.

It fits a file of JSON lines, whose cursor is an offset, as well as a database, whose cursor is the
last row that was read.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ullage.json_fields import Json


class RecordFile(NamedTuple):
    path: Path
    companions: tuple[Path, ...] = ()
    """Files that may change in its place, such as SQLite's `-wal`."""

    def __fspath__(self) -> str:
        return str(self.path)

    def stamp(self) -> list[tuple[int, int]]:
        """Changes whenever there may be more to read. Raises `OSError`."""
        present = (self.path, *filter(Path.exists, self.companions))
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, present)]


class About(NamedTuple):
    """What the records say of a session in words. It is kept out of the events."""

    folder: str | None = None
    """The whole path, by which a project is excluded. It is never sent."""
    title: str | None = None
    branch: str | None = None


class Cursor(ABC):
    """How far one file has been read, with whatever is needed to go on from there."""

    @property
    @abstractmethod
    def store_name(self) -> str: ...

    @abstractmethod
    def read(self, path: Path, complain: Callable[[str], None]) -> Iterator[list[Json]]:
        """The events after the cursor, which moves on as they are taken. Raises `OSError`.

        `complain` is told of each record that cannot be read.
        """

    @abstractmethod
    def dump(self) -> Json:
        """As `Store.load` takes it, in this release and every later one."""

    def about(self, session: str) -> About:
        """For a session in the events that `read` has just yielded."""
        return About()

    @property
    def provider(self) -> str:
        """For an agent whose records name it only at their start."""
        return ""

    def name_files(self) -> None:  # noqa: B027
        """Have the items in the next events name the files that tools read and wrote."""

    def look_for_names(self, path: Path) -> dict[str, str]:
        """Before titles are sent. Gives each session that may be renamed with no event, and when
        it was last heard from."""
        return {}

    def still_holds(self, path: Path) -> bool:
        """False once the file has been cut or replaced, and must be read from its start."""
        return True

    def expect_more(self) -> None:  # noqa: B027
        """The file will be read again as it grows, so what it lacks now may still come."""

    def brought_up_to_date(self) -> "Cursor":
        """One that starts over, if this release finds more in a file than the one that read it."""
        return self

    @property
    def in_turn(self) -> bool:
        """Whether the records end in mid-turn. Such a file is read again even while silent."""
        return False

    def restate_turn(self) -> None:  # noqa: B027
        """Have the next `read` begin by saying that a turn is in progress, if one is."""


class Store(ABC):
    """One agent's way of keeping its records."""

    name: str
    """Saved in bookmarks, so it never changes."""

    @abstractmethod
    def usual_folders(self) -> list[Path]:
        """Only those that hold records, and not the agent's settings or credentials."""

    @abstractmethod
    def find(self, path: Path) -> RecordFile | None:
        """What to read when this file appears or changes, judged by its name alone."""

    @abstractmethod
    def start(self, path: Path) -> Cursor | None:
        """A cursor at the file's start, if its content is this agent's. Raises `OSError`."""

    @abstractmethod
    def load(self, dumped: Json) -> Cursor: ...
