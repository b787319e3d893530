"""A chat of an older Gemini CLI, which is one JSON document that is written anew at each change."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ullage.json_fields import Json, mapping
from ullage.json_size import CHUNK_BYTES, shortened
from ullage.sources.gemini.chat import Gemini
from ullage.sources.records.jsonl import JsonlCursor
from ullage.sources.records.lines import MAX_KEPT_BYTES, MAX_LINE_VALUES

_BYTES_TO_RECOGNISE = 1024


def is_named_so(path: Path) -> bool:
    return path.name.startswith("session-") and path.suffix == ".json"


def is_chat(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"projectHash"' in file.read(_BYTES_TO_RECOGNISE)


@dataclass
class DocumentCursor(JsonlCursor):
    """It sets no seal, so its bookmark never holds and the file is read whole each time."""

    def _feed(self, path: Path, complain: Callable[[str], None], finished: bool) -> Iterator[None]:
        try:
            header = _document_in(path)
        except (ValueError, RecursionError) as error:
            complain(f"{path}: the chat cannot be read ({error})")
            return
        messages = header.pop("messages", None)
        if not (Gemini.recognises(header) and isinstance(messages, list)):
            complain(f"{path}: Ullage does not know this version of Gemini CLI's chats")
            return
        for number, record in enumerate([header, *messages]):
            try:
                self.parser.feed(mapping(record))
            except ValueError as error:
                complain(f"{path}: message {number}: {error}")
        yield


def _document_in(path: Path) -> Json:
    with path.open("rb") as file:
        chunks = iter(partial(file.read, CHUNK_BYTES), b"")
        kept = shortened(chunks, max_values=MAX_LINE_VALUES, max_bytes=MAX_KEPT_BYTES)
    return mapping(json.loads(kept))
