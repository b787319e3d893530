"""Qwen Code: its chats, and its subagents' files."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ullage.json_fields import mapping
from ullage.sources.qwen.chat import Qwen
from ullage.sources.records.conversation import name_in
from ullage.sources.records.jsonl import MAX_LINE_BYTES, JsonlCursor, JsonlStore
from ullage.sources.records.lines import opened, parse, read_line

_LINES_TO_RECOGNISE = 8
"""Nearly every row shows whose it is. Looking further would slow the reading of other agents'."""


class _Chats(JsonlStore):
    def start(self, path: Path) -> JsonlCursor | None:
        if not is_chat(path):
            return None
        stem = path.name.partition(".jsonl")[0]
        chat = Qwen(stem)
        # A subagent's rows name no model.
        with suppress(OSError, ValueError, RecursionError):
            meta = mapping(json.loads(path.with_name(f"{stem}.meta.json").read_bytes()))
            flags = mapping(meta.get("persistedCliFlags"))
            chat.model = name_in(meta, "model") or name_in(flags, "model")
        return JsonlCursor(chat)


def is_chat(path: Path) -> bool:
    with opened(path) as file:
        for _ in range(_LINES_TO_RECOGNISE):
            line = read_line(file, MAX_LINE_BYTES).text
            if any(mark in line for mark in Qwen.marks) and any(
                map(Qwen.recognises, parse(line)[0])
            ):
                return True
    return False


def _folders() -> list[Path]:
    home = os.environ.get("QWEN_HOME") or Path.home() / ".qwen"
    roots = dict.fromkeys(filter(None, (os.environ.get("QWEN_RUNTIME_DIR"), home)))
    return [Path(root, "projects") for root in roots]


STORE = _Chats(Qwen, _folders)
