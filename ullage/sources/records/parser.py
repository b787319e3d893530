"""What the parsers of transcripts share. No I/O.

Events are built field by field, so nothing leaves that is not named in a parser.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import ClassVar

from ullage.json_fields import Json, text
from ullage.names import digest
from ullage.sources.refusals import overflow_in
from ullage.wire import MAX_NAME_LENGTH

COPIES_PER_EVENT = 500

_USUAL_TIERS = ("standard", "default", "auto")
_USUAL_TIME = re.compile(r"2\d{3}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d\.\d{3}Z", re.ASCII)


@dataclass
class TranscriptParser(ABC):
    """Follows one file. Its fields are plain JSON, so that a watcher can save them and go on."""

    store_name: ClassVar[str]
    marker: ClassVar[bytes] = b""
    """Is in every line that `recognises` accepts, so that other lines need not be parsed."""

    stem: str
    """The file's name without its suffix."""
    session: str = ""
    latest: str = ""
    """The newest time in the file so far."""
    in_turn: bool = False
    events: list[Json] = field(default_factory=list)
    # By keyword only, so that the fields of each parser keep their positions.
    has_usage: bool = field(default=False, kw_only=True)
    replied_at: str = field(default="", kw_only=True)
    """When the model first replied, in a file that has shown no usage yet."""
    usage_is_due: bool = field(default=False, kw_only=True)
    """That reply is over, so its usage should have been written."""
    # For `About`, and in no event.
    folder: str = field(default="", kw_only=True)
    title: str = field(default="", kw_only=True)
    branch: str = field(default="", kw_only=True)
    names_files: bool = field(default=False, kw_only=True)
    contents: Json = field(default_factory=dict, kw_only=True)
    """What has entered the context since the last request."""

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool: ...

    @abstractmethod
    def feed(self, record: Json) -> None:
        """Raises `ValueError` for a record that should be read and cannot be."""

    @property
    def files_within(self) -> str | None:
        """The project's folder, if items are to name their files."""
        return self.folder if self.names_files else None

    def take_events(self) -> list[Json]:
        events, self.events = self.events, []
        return events

    def look_for_title(self, path: Path) -> None:  # noqa: B027
        """For an agent that keeps it outside the transcript."""

    def pause(self) -> None:  # noqa: B027
        """Called at the end of the file, which may still grow."""

    def restate_turn(self) -> None:
        """The server marked it as disconnected when the last watcher's socket ended."""
        if self.in_turn:
            self._begin_turn(self.latest)
            del self.events[-1]["id"]

    def abandon_turn(self) -> None:
        """The file has long been silent, so the agent was stopped in mid-turn."""
        self._end_turn(self.latest, "cancelled")

    def lacks_usage(self, settled_before: str) -> bool:
        """Whether the file has replies of its own, and says nothing of what they used."""
        if self.has_usage or not self.replied_at:
            return False
        return self.usage_is_due or self.replied_at < settled_before

    def _note_reply(self, record: Json) -> None:
        if not (self.has_usage or self.replied_at):
            self.replied_at = time_in(record)

    def _time_of(self, record: Json) -> str:
        stamp = time_in(record)
        self.latest = max(self.latest, stamp)
        return stamp

    def _begin_turn(self, at: str) -> None:
        self._emit("state", at, state="working")
        self.in_turn = True

    def _end_turn(self, at: str, outcome: str, **cause: object) -> None:
        if self.in_turn:
            self._emit("state", at, state="idle", outcome=outcome)
            self.events[-1] |= cause  # Outside its id, which earlier releases made without it.
            self.in_turn = False

    def _emit(self, kind: str, at: str, session: str = "", **values: object) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        event = {"type": kind, "session": session or self.session, "at": at, **given}
        if kind != "aggregate":
            event["id"] = digest(event)
        self.events.append({**event, "secondhand": True})

    def _refused(self, error: object, at: str, model: str | None = None) -> None:
        """For any error of a model call. Only one for the prompt's size becomes an event."""
        if self.session and (figures := overflow_in(error)) is not None:
            self._emit("overflow", at, model=model, **figures)

    def _spent(self, call: Json, at: str, session: str = "") -> None:
        """It needs no id of its own: the ledger knows a repeat."""
        if max(len(call["request"]), len(call["model"] or "")) > MAX_NAME_LENGTH:
            raise ValueError(f"its id or its model is longer than {MAX_NAME_LENGTH} characters")
        event = {"type": "request", "session": session or self.session, "at": at}
        self.events.append(event | {"secondhand": True} | call)
        self.has_usage |= not session

    def _restore(self, owner: str, call: Json, at: str) -> None:
        """Another session's request, which counts only if its own file is missing."""
        last = self.events[-1] if self.events else {}
        copies = last.get("requests", ())
        load = len(copies) + sum(len(copy.get("items", ())) for copy in copies)
        if last.get("session") != owner or not 0 < load < COPIES_PER_EVENT:
            self._emit("aggregate", at, owner, requests=[])
        self.events[-1]["requests"].append({**call, "at": at})
        self.events[-1]["at"] = max(self.events[-1]["at"], at)


def time_in(record: Json) -> str:
    """In a form that sorts as text."""
    try:
        moment = datetime.fromisoformat(given := record["timestamp"])
        if _USUAL_TIME.fullmatch(given):
            return f"{given[:-1]}000+00:00"  # Formatting it afresh takes much longer.
        at = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError("timestamp is not a date and time") from None
    if not 1971 <= at.year < 9999:
        raise ValueError("timestamp is out of range")
    return at.isoformat(timespec="microseconds")


def paid_tier(name: object) -> str | None:
    """The name of a service tier, unless it is the usual one."""
    if name is None or name in _USUAL_TIERS:
        return None
    tier = (text(name) or "").lower()[:MAX_NAME_LENGTH]
    return tier if tier and tier not in _USUAL_TIERS else None


def nudged(at: str, microseconds: int) -> str:
    moment = datetime.fromisoformat(at) + timedelta(microseconds=microseconds)
    return moment.isoformat(timespec="microseconds")


def required(fields: Json, name: str) -> str:
    if value := text(fields.get(name)):
        return value
    raise ValueError(f"{name} is missing")
