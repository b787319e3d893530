"""Gemini CLI: its chats, and the files beside them that name their project."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ullage.json_fields import mapping
from ullage.sources.gemini import older
from ullage.sources.gemini.chat import Gemini
from ullage.sources.records.jsonl import JsonlCursor, JsonlStore
from ullage.sources.records.store import RecordFile


class _Chats(JsonlStore):
    def find(self, path: Path) -> RecordFile | None:
        return RecordFile(path) if older.is_named_so(path) else super().find(path)

    def start(self, path: Path) -> JsonlCursor | None:
        """A chat names neither its project nor its parent. Where it lies tells both."""
        is_older = older.is_named_so(path) and older.is_chat(path)
        cursor = older.DocumentCursor(Gemini(path.stem)) if is_older else super().start(path)
        if cursor and isinstance(chat := cursor.parser, Gemini):
            folder = path.resolve().parent
            if folder.parent.name == "chats":
                chat.under, folder = folder.name, folder.parent
            if folder.name == "chats":
                chat.folder = _project_of(folder.parent)
        return cursor


def _project_of(folder: Path) -> str:
    with suppress(OSError):
        if root := (folder / ".project_root").read_text("utf-8-sig", "replace").strip():
            return root
    with suppress(OSError, ValueError, RecursionError):
        listed = mapping(json.loads((folder.parent.parent / "projects.json").read_bytes()))
        for root, name in mapping(listed.get("projects")).items():
            if name == folder.name:
                return root
    # It is named after the project, or in older versions by a hash of its path.
    return "" if len(folder.name) == 64 else folder.name


def _folders() -> list[Path]:
    return [Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", "tmp")]


STORE = _Chats(Gemini, _folders)
