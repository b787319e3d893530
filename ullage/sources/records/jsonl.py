"""Transcripts of JSON lines, read from where the last reading stopped, a few events at a time."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from io import BufferedIOBase
from itertools import count
from pathlib import Path

from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources.records.lines import (
    COMPRESSED,
    Damaged,
    is_compressed,
    opened,
    parse,
    read_line,
)
from ullage.sources.records.parser import TranscriptParser
from ullage.sources.records.store import About, Cursor, RecordFile, Store

SUFFIXES = (".jsonl", ".jsonl.record", COMPRESSED)
MAX_LINE_BYTES = 128 * 1024 * 1024
EVENTS_AT_ONCE = 500
ABANDONED_AFTER_SECONDS = 30 * 60
REVISION = 3
"""Raise it when the parsers learn to find more, and watchers read each file once again."""

_LINES_TO_RECOGNISE = 200
_BYTES_TO_RECOGNISE = 512 * 1024
"""Both must be passed, since a transcript may begin with hundreds of short summaries."""
_SEAL_BYTES = 512


@dataclass
class JsonlCursor(Cursor):
    parser: TranscriptParser
    offset: int = 0
    lines: int = 0
    seal: str = ""
    """A hash of the bytes just before `offset`. If they change, the file was cut or replaced."""
    revision: int = REVISION
    reported_until: int = 0
    """An earlier revision read this far, and has reported the turns up to here."""
    reported_in_turn: bool = False
    named_as_lacking_usage: bool = False
    followed: bool = False

    @property
    def store_name(self) -> str:
        return self.parser.store_name

    @property
    def in_turn(self) -> bool:
        return self.parser.in_turn

    @property
    def provider(self) -> str:
        return getattr(self.parser, "provider", "")

    @property
    def dialect(self) -> TranscriptParser:
        """The parser's released name, under which it is also stored."""
        return self.parser

    def dump(self) -> Json:
        fields = asdict(self)
        return {"dialect": fields.pop("parser"), **fields}

    def about(self, session: str) -> About:
        parser = self.parser
        if session != parser.session:
            return About(parser.folder or None)
        return About(parser.folder or None, parser.title or None, parser.branch or None)

    def name_files(self) -> None:
        self.parser.names_files = True

    def look_for_names(self, path: Path) -> dict[str, str]:
        parser = self.parser
        parser.look_for_title(path)
        return {parser.session: parser.latest} if parser.has_usage or parser.in_turn else {}

    def restate_turn(self) -> None:
        self.parser.restate_turn()

    def expect_more(self) -> None:
        self.followed = True

    def brought_up_to_date(self) -> "JsonlCursor":
        if self.revision >= REVISION:
            return self
        parser = type(self.parser)(self.parser.stem)
        return JsonlCursor(parser, reported_until=self.offset, reported_in_turn=self.in_turn)

    def still_holds(self, path: Path) -> bool:
        if is_compressed(path):
            return _seal_of_whole(path) == self.seal
        with path.open("rb") as file:
            return _seal(file, self.offset) == self.seal

    def read(self, path: Path, complain: Callable[[str], None]) -> Iterator[list[Json]]:
        parser, quiet = self.parser, time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS
        yesterday = ago(24 * 3600)
        for _ in self._feed(path, complain, finished=quiet or is_compressed(path)):
            yield without_old_turns(parser.take_events(), yesterday)
        parser.pause()
        # A file that was just copied looks fresh, however old its rows are.
        if quiet or parser.latest < yesterday:
            parser.abandon_turn()
        settled = "" if self.followed and not quiet else ago(ABANDONED_AFTER_SECONDS)
        if parser.lacks_usage(settled) and not self.named_as_lacking_usage:
            self.named_as_lacking_usage = True
            complain(f"{path}: it has replies but no token counts, so its usage is not counted")
        yield without_old_turns(parser.take_events(), yesterday)

    def _feed(self, path: Path, complain: Callable[[str], None], finished: bool) -> Iterator[None]:
        """Gives the parser the lines after the cursor, and yields when it has enough events."""
        whole = _seal_of_whole(path) if is_compressed(path) else None
        if whole == self.seal:
            return  # Finding its end would mean decompressing it all again.
        try:
            with opened(path) as file:
                file.seek(self.offset)
                while self._feed_line(file, path, complain, finished):
                    if len(self.parser.events) >= EVENTS_AT_ONCE:
                        yield
                self.seal = whole or _seal(file, self.offset)
        except Damaged as error:
            complain(f"{path}: {error.strerror}")

    def _feed_line(
        self, file: BufferedIOBase, path: Path, complain: Callable[[str], None], finished: bool
    ) -> bool:
        line, size, ended, refusal = read_line(file, MAX_LINE_BYTES)
        records, problem = ([], refusal) if refusal else parse(line)
        if not size or (problem and not (ended or finished)):
            return False  # The rest is still being written.

        for record in records:
            try:
                self.parser.feed(record)
            except ValueError as error:
                complain(f"{path}:{self.lines + 1}: {error}")
        if problem:
            complain(f"{path}:{self.lines + 1}: {problem}")
        self.offset += size
        self.lines += ended
        if self.reported_until:
            self._skip_reported_turns()
        return True

    def _skip_reported_turns(self) -> None:
        """Turns may be cut differently this time, and an old one must not end the present one."""
        self.parser.events = [event for event in self.parser.events if event["type"] != "state"]
        if self.offset >= self.reported_until:
            self.reported_until = 0
            if self.reported_in_turn:
                self.parser.restate_turn()
            else:
                self.parser.abandon_turn()


class JsonlStore(Store):
    def __init__(self, parser: type[TranscriptParser], folders: Callable[[], list[Path]]) -> None:
        self.name = parser.store_name
        self._parser = parser
        self._folders = folders

    def usual_folders(self) -> list[Path]:
        return self._folders()

    def find(self, path: Path) -> RecordFile | None:
        return RecordFile(path) if path.name.endswith(SUFFIXES) else None

    def start(self, path: Path) -> JsonlCursor | None:
        with opened(path) as file:
            if self._recognises(file):
                return JsonlCursor(self._parser(path.name.partition(".")[0]))
        return None

    def load(self, dumped: Json) -> JsonlCursor:
        fields: Json = {"revision": 0, **dumped}
        return JsonlCursor(self._parser(**fields.pop("dialect")), **fields)

    def _recognises(self, file: BufferedIOBase) -> bool:
        parser, passed, looked_at = self._parser, 0, 0
        is_marked = has_records = False
        for number in count():
            if number >= _LINES_TO_RECOGNISE and passed >= _BYTES_TO_RECOGNISE:
                break
            line = read_line(file, MAX_LINE_BYTES)
            passed += line.size
            if line.refusal and b"{" in line.text[:8]:
                is_marked |= parser.marker in line.text
            elif parser.marker in line.text and any(map(parser.recognises, parse(line.text)[0])):
                return True
            elif not line.size or (looked_at := looked_at + line.size) >= 2 * MAX_LINE_BYTES:
                break
            else:
                has_records = True
        # With nothing else to go by, it is read so that its refused lines are reported.
        return is_marked and not has_records


def ago(seconds: float) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def without_old_turns(events: list[Json], before: str) -> list[Json]:
    """Of turns long past, only the last still says anything of the session."""
    past = [event for event in events if event["type"] == "state" and event["at"] < before]
    surplus = set(map(id, past[:-2]))
    return [event for event in events if id(event) not in surplus]


def _seal(file: BufferedIOBase, offset: int) -> str:
    file.seek(start := max(offset - _SEAL_BYTES, 0))
    return digest(file.read(offset - start))


def _seal_of_whole(path: Path) -> str:
    with path.open("rb") as file:
        return _seal(file, path.stat().st_size)
