"""Transcripts of JSON lines, read from where the last reading stopped, a few events at a time."""

import json
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources.records.parser import TranscriptParser
from ullage.sources.records.store import Cursor, RecordFile, Store

SUFFIXES = (".jsonl", ".jsonl.record")
MAX_LINE_BYTES = 128 * 1024 * 1024
EVENTS_AT_ONCE = 500
ABANDONED_AFTER_SECONDS = 30 * 60

_LINES_TO_RECOGNISE = 200
_SEAL_BYTES = 512
_BUFFER_BYTES = 1024 * 1024
_BLANK = b" \t\r\n\xef\xbb\xbf"


@dataclass
class JsonlCursor(Cursor):
    parser: TranscriptParser
    offset: int = 0
    lines: int = 0
    seal: str = ""
    """A hash of the bytes just before `offset`. If they change, the file was cut or replaced."""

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

    def still_holds(self, path: Path) -> bool:
        with path.open("rb") as file:
            return _seal(file, self.offset) == self.seal

    def read(self, path: Path, complain: Callable[[str], None]) -> Iterator[list[Json]]:
        parser, quiet = self.parser, time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        with path.open("rb", _BUFFER_BYTES) as file:
            file.seek(self.offset)
            while line := file.readline(MAX_LINE_BYTES):
                size, ended = len(line), line.endswith(b"\n")
                try:
                    if size == MAX_LINE_BYTES and not ended:
                        size, ended = size + _skip_line(file), True
                        raise ValueError(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
                    parser.feed(_parse(line))
                except ValueError as error:
                    if not ended and not quiet:
                        break  # Still being written.
                    if line.strip(_BLANK):
                        complain(f"{path}:{self.lines + 1}: {error}")
                self.offset += size
                self.lines += ended
                if len(parser.events) >= EVENTS_AT_ONCE:
                    yield _without_old_turns(parser.take_events(), yesterday)
            self.seal = _seal(file, self.offset)
        parser.pause()
        # A file that was just copied looks fresh, however old its rows are.
        if quiet or parser.latest < yesterday:
            parser.abandon_turn()
        yield _without_old_turns(parser.take_events(), yesterday)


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
        with path.open("rb") as file:
            for _ in range(_LINES_TO_RECOGNISE):
                line = file.readline(MAX_LINE_BYTES)
                with suppress(ValueError):
                    if self._parser.marker in line and self._parser.recognises(_parse(line)):
                        return JsonlCursor(self._parser(path.name.partition(".")[0]))
                if file.tell() > MAX_LINE_BYTES:
                    break
        return None

    def load(self, dumped: Json) -> JsonlCursor:
        fields = dict(dumped)
        return JsonlCursor(self._parser(**fields.pop("dialect")), **fields)


def _without_old_turns(events: list[Json], before: str) -> list[Json]:
    """Of turns long past, only the last still says anything of the session."""
    past = [event for event in events if event["type"] == "state" and event["at"] < before]
    surplus = set(map(id, past[:-2]))
    return [event for event in events if id(event) not in surplus]


def _parse(line: bytes) -> Json:
    try:
        record = json.loads(line.removeprefix(BOM_UTF8).decode(errors="replace"))
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    return record


def _skip_line(file: BinaryIO) -> int:
    skipped = 0
    while rest := file.readline(_BUFFER_BYTES):
        skipped += len(rest)
        if rest.endswith(b"\n"):
            break
    return skipped


def _seal(file: BinaryIO, offset: int) -> str:
    file.seek(start := max(offset - _SEAL_BYTES, 0))
    return digest(file.read(offset - start))
