"""The functions that read transcripts before there were stores and cursors."""

from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path

from ullage.json_fields import Json
from ullage.json_size import CHUNK_BYTES
from ullage.sources.agents import records_in
from ullage.sources.claude_code.transcript import ClaudeCode
from ullage.sources.codex import Codex
from ullage.sources.records.jsonl import JsonlCursor
from ullage.sources.records.lines import read_line
from ullage.sources.records.parser import TranscriptParser
from ullage.sources.records.store import Cursor

DIALECTS: dict[str, type[TranscriptParser]] = {"ClaudeCode": ClaudeCode, "Codex": Codex}


class Bookmark(JsonlCursor):
    def __init__(
        self, dialect: TranscriptParser, offset: int = 0, lines: int = 0, seal: str = ""
    ) -> None:
        super().__init__(dialect, offset, lines, seal)


def read_on(path: Path, mark: Cursor, complain: Callable[[str], None]) -> Iterator[list[Json]]:
    return mark.read(path, complain)


def still_holds(path: Path, mark: Cursor) -> bool:
    return mark.still_holds(path)


def transcripts_in(paths: Iterable[Path]) -> list[Path]:
    return [found.path for found in records_in(paths)]


def skip_line(file: BufferedIOBase) -> int:
    return read_line(file, CHUNK_BYTES).size
