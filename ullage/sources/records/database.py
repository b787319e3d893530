"""A store that is one database, which holds all of an agent's sessions."""

import sqlite3
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import ClassVar

from ullage.json_fields import Json
from ullage.sources.records.conversation import Conversation
from ullage.sources.records.jsonl import (
    ABANDONED_AFTER_SECONDS,
    EVENTS_AT_ONCE,
    ago,
    without_old_turns,
)
from ullage.sources.records.sqlite import Database, UnknownSchema, database_at, is_sqlite
from ullage.sources.records.store import About, Cursor, RecordFile, Store

SESSIONS_REMEMBERED = 100
"""Besides those of the last day. Any other is taken up afresh when it has a new row."""
_DAY = 24 * 3600

Step = tuple[str, Callable[[], None]]
"""What to call a row in a complaint, and the reading of it, which may raise `ValueError`."""


@dataclass
class DatabaseCursor(Cursor):
    store_name: ClassVar[str]
    parser: ClassVar[type[Conversation]]

    sessions: Json = field(default_factory=dict)
    """By id, each parser as the last reading left it."""
    trouble: str = ""
    """Why the last reading failed. It is said once."""
    is_locked: bool = False

    def __post_init__(self) -> None:
        self._parsers = {name: self.parser(**saved) for name, saved in self.sessions.items()}
        self._events: list[Json] = []
        self._looked_up: set[str] = set()
        self._owners: dict[str, Conversation] = {}
        self._names_files = False

    @staticmethod
    @abstractmethod
    def recognises(db: Database) -> bool:
        """Whether it is this agent's, of any version."""

    @abstractmethod
    def _steps(self, db: Database) -> Iterator[Step]:
        """One for each new row. Moves the cursor at its end. Raises `UnknownSchema`."""

    @abstractmethod
    def _describe(self, db: Database, parser: Conversation) -> None:
        """Gives a parser what its session's own row says now. Raises `ValueError`."""

    @abstractmethod
    def _title_of(self, db: Database, session: str) -> str:
        """Nothing while it has only the name that the agent gives every new session."""

    @property
    def in_turn(self) -> bool:
        return self.is_locked or any(parser.in_turn for parser in self._parsers.values())

    def about(self, session: str) -> About:
        if parser := self._parsers.get(session):
            return About(parser.folder or None, parser.title or None)
        return About(owner.folder or None) if (owner := self._owners.get(session)) else About()

    def name_files(self) -> None:
        self._names_files = True

    def look_for_names(self, path: Path) -> dict[str, str]:
        """A title is written after the first reply, and a renaming adds no row."""
        with suppress(sqlite3.Error), closing(Database(path)) as db:
            for parser in self._parsers.values():
                if parser.opened and parser.session not in self._looked_up:
                    parser.title = self._title_of(db, parser.session)
        return {name: parser.latest for name, parser in self._parsers.items() if parser.opened}

    def dump(self) -> Json:
        newest = sorted(self._parsers.values(), key=lambda parser: parser.latest, reverse=True)
        yesterday = ago(_DAY)
        kept = (p for n, p in enumerate(newest) if n < SESSIONS_REMEMBERED or p.latest > yesterday)
        self.sessions = {parser.session: {**vars(parser), "events": []} for parser in kept}
        return asdict(self)

    def restate_turn(self) -> None:
        self.trouble = ""  # A watcher that has just started has not said it yet.
        for parser in self._parsers.values():
            parser.restate_turn()
            self._events += parser.take_events()

    def read(self, path: Path, complain: Callable[[str], None]) -> Iterator[list[Json]]:
        path.stat()  # SQLite would not say that the file has gone.
        trouble, self.is_locked, self._looked_up = "", False, set()
        try:
            with closing(Database(path)) as db:
                for row, step in self._steps(db):
                    try:
                        step()
                    except ValueError as error:
                        complain(f"{path}: {row}: {error}")
                    if len(self._events) >= EVENTS_AT_ONCE:
                        yield self._take_events()
        except UnknownSchema as error:
            known = f"Ullage does not know this version of {self.store_name}'s schema"
            trouble = f"{known} ({error}), so it was not read. Upgrade the older of the two"
        except sqlite3.Error as error:
            trouble = f"the database cannot be read ({error})"
            self.is_locked = isinstance(error, sqlite3.OperationalError)
        if trouble not in ("", self.trouble):
            complain(f"{path}: {trouble}")
        self.trouble = trouble
        self._end_turns()
        yield self._take_events()

    def _feed(self, db: Database, session: str, record: Json) -> None:
        parser = self._parsers.get(session) or self.parser(session, session)
        if session not in self._looked_up:
            self._describe(db, parser)
            parser.title = self._title_of(db, session)
            self._looked_up.add(session)
            self._parsers[session] = parser
        parser.names_files = self._names_files
        try:
            parser.feed(record)
        finally:
            self._owners |= {event["session"]: parser for event in parser.events}
            self._events += parser.take_events()

    def _start_over(self) -> None:
        """A turn in progress is kept, so that it still ends if its session is no longer there."""
        for name, old in list(self._parsers.items()):
            del self._parsers[name]
            if old.in_turn:
                turn = {"latest": old.latest, "in_turn": True, "folder": old.folder}
                self._parsers[name] = self.parser(name, name, **turn)  # type: ignore[arg-type]

    def _end_turns(self) -> None:
        silent_since = ago(ABANDONED_AFTER_SECONDS)
        for parser in self._parsers.values():
            parser.pause()
            if parser.latest < silent_since:
                parser.abandon_turn()
            self._events += parser.take_events()

    def _take_events(self) -> list[Json]:
        events, self._events = self._events, []
        by_session: dict[str, list[Json]] = {}
        for event in events:
            by_session.setdefault(event["session"], []).append(event)
        yesterday = ago(_DAY)
        kept = {id(e) for own in by_session.values() for e in without_old_turns(own, yesterday)}
        return [event for event in events if id(event) in kept]


class DatabaseStore(Store):
    def __init__(self, cursor: type[DatabaseCursor], files: Callable[[], list[Path]]) -> None:
        self.name = cursor.store_name
        self._cursor = cursor
        self._files = files

    def usual_folders(self) -> list[Path]:
        """The databases themselves, since their folders may hold much else."""
        return self._files()

    def find(self, path: Path) -> RecordFile | None:
        return database_at(path)

    def start(self, path: Path) -> Cursor | None:
        has_usual_name = path.name in (usual.name for usual in self._files())
        if not is_sqlite(path):
            # Reading it will say what is wrong. An empty one has only just been made.
            return self._cursor() if has_usual_name and path.stat().st_size else None
        try:
            with closing(Database(path)) as db:
                is_ours = self._cursor.recognises(db)
        except sqlite3.Error:
            is_ours = has_usual_name
        return self._cursor() if is_ours else None

    def load(self, dumped: Json) -> Cursor:
        return self._cursor(**dumped)
