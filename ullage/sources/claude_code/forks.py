"""Telling a fork by the head of its transcript, quickly enough for the status line."""

import json
from contextlib import suppress
from pathlib import Path

from ullage.json_fields import mapping

MAX_HEAD_BYTES = 2 * 1024 * 1024


def begins_with_copies(path: str, session: str) -> bool:
    """Whether its first reply is another session's. False if that cannot be read."""
    with suppress(OSError, ValueError, RecursionError):
        if not Path(path).is_file():  # Opening a pipe would wait.
            return False
        with Path(path).open("rb") as file:
            while line := file.readline(MAX_HEAD_BYTES - file.tell()):
                row = mapping(json.loads(line)) if b'"assistant"' in line else {}
                if row.get("type") == "assistant":
                    copied_from = mapping(row.get("forkedFrom")).get("sessionId")
                    owner = row.get("requestSessionId") or copied_from or row.get("sessionId")
                    return owner not in (None, session)
    return False
