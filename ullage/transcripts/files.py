"""Reading a transcript from where the last reading stopped, a few events at a time."""

import json
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from ullage.loose import Json
from ullage.names import digest
from ullage.transcripts.claude_code import ClaudeCode
from ullage.transcripts.codex import Codex
from ullage.transcripts.dialect import Dialect

DIALECTS: dict[str, type[Dialect]] = {"ClaudeCode": ClaudeCode, "Codex": Codex}
SUFFIXES = (".jsonl", ".jsonl.record")
MAX_LINE_BYTES = 128 * 1024 * 1024
EVENTS_AT_ONCE = 500
ABANDONED_AFTER_SECONDS = 30 * 60

_LINES_TO_RECOGNISE = 200
_SEAL_BYTES = 512
_BUFFER_BYTES = 1024 * 1024
_BLANK = b" \t\r\n\xef\xbb\xbf"


@dataclass
class Bookmark:
    dialect: Dialect
    offset: int = 0
    lines: int = 0
    seal: str = ""
    """Of the bytes just before `offset`. If they change, the file was cut or replaced."""


def recognise(path: Path) -> Bookmark | None:
    """A bookmark at the start, if the content is a transcript's."""
    with path.open("rb") as file:
        for _ in range(_LINES_TO_RECOGNISE):
            with suppress(ValueError):
                record = _parse(file.readline(MAX_LINE_BYTES))
                for dialect in DIALECTS.values():
                    if dialect.recognises(record):
                        return Bookmark(dialect(path.name.partition(".")[0]))
            if file.tell() > MAX_LINE_BYTES:
                break
    return None


def still_holds(path: Path, mark: Bookmark) -> bool:
    with path.open("rb") as file:
        return _seal(file, mark.offset) == mark.seal


def read_on(path: Path, mark: Bookmark, complain: Callable[[str], None]) -> Iterator[list[Json]]:
    """The events after the bookmark, which moves on as they are taken."""
    dialect, quiet = mark.dialect, time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    with path.open("rb", _BUFFER_BYTES) as file:
        file.seek(mark.offset)
        while line := file.readline(MAX_LINE_BYTES):
            size, ended = len(line), line.endswith(b"\n")
            try:
                if size == MAX_LINE_BYTES and not ended:
                    size, ended = size + _skip_line(file), True
                    raise ValueError(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
                dialect.feed(_parse(line))
            except ValueError as error:
                if not ended and not quiet:
                    break  # Still being written.
                if line.strip(_BLANK):
                    complain(f"{path}:{mark.lines + 1}: {error}")
            mark.offset += size
            mark.lines += ended
            if len(dialect.events) >= EVENTS_AT_ONCE:
                yield _without_old_turns(dialect.take_events(), yesterday)
        mark.seal = _seal(file, mark.offset)
    dialect.pause()
    # A file that was just copied looks fresh, however old its rows are.
    if quiet or dialect.latest < yesterday:
        dialect.abandon_turn()
    yield _without_old_turns(dialect.take_events(), yesterday)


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
