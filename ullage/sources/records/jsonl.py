"""Transcripts of JSON lines, read from where the last reading stopped, a few events at a time."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from io import BufferedIOBase
from pathlib import Path

from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources.records.lines import (
    COMPRESSED,
    Damaged,
    is_compressed,
    opened,
    parse,
    skip_line,
)
from ullage.sources.records.parser import TranscriptParser
from ullage.sources.records.store import Cursor, RecordFile, Store

SUFFIXES = (".jsonl", ".jsonl.record", COMPRESSED)
MAX_LINE_BYTES = 128 * 1024 * 1024
EVENTS_AT_ONCE = 500
ABANDONED_AFTER_SECONDS = 30 * 60
REVISION = 1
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
    def dialect(self) -> TranscriptParser:
        """The parser's released name, under which it is also stored."""
        return self.parser

    def dump(self) -> Json:
        fields = asdict(self)
        return {"dialect": fields.pop("parser"), **fields}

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
        yesterday = _ago(24 * 3600)
        for _ in self._feed(path, complain, finished=quiet or is_compressed(path)):
            yield _without_old_turns(parser.take_events(), yesterday)
        parser.pause()
        # A file that was just copied looks fresh, however old its rows are.
        if quiet or parser.latest < yesterday:
            parser.abandon_turn()
        settled = "" if self.followed and not quiet else _ago(ABANDONED_AFTER_SECONDS)
        if parser.lacks_usage(settled) and not self.named_as_lacking_usage:
            self.named_as_lacking_usage = True
            complain(f"{path}: it has replies but no token counts, so its usage is not counted")
        yield _without_old_turns(parser.take_events(), yesterday)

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
        line = file.readline(MAX_LINE_BYTES)
        size, ended = len(line), line.endswith(b"\n")
        records: list[Json] = []
        problem: str | None
        if size == MAX_LINE_BYTES and not ended:
            size, ended = size + skip_line(file), True
            problem = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
        else:
            records, problem = parse(line)
        if not line or (problem and not (ended or finished)):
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
        parser, looked_at = self._parser, 0
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b"")):
            if number >= _LINES_TO_RECOGNISE and file.tell() - len(line) >= _BYTES_TO_RECOGNISE:
                break
            if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n") and b"{" in line[:8]:
                skip_line(file)
            elif parser.marker in line and any(map(parser.recognises, parse(line)[0])):
                return True
            elif (looked_at := looked_at + len(line)) >= 2 * MAX_LINE_BYTES:
                break
        return False


def _ago(seconds: float) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def _without_old_turns(events: list[Json], before: str) -> list[Json]:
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
