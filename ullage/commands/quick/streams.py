"""What an agent gives its hook, and takes from it."""

import json
import os
import sys
import threading
from contextlib import suppress

from ullage.json_fields import Json, mapping

MAX_INPUT_BYTES = 256 * 1024 * 1024
INPUT_SECONDS = 1.0
"""How long it waits for more of an input that is neither whole nor closed."""


def parsed(given: bytes) -> Json:
    return mapping(json.loads(given.decode("utf-8-sig", errors="replace"), strict=False))


def read_input() -> bytes:
    chunks: list[bytes] = []

    def read() -> None:
        size = 0
        with suppress(OSError):
            while size < MAX_INPUT_BYTES and (chunk := os.read(0, 1024 * 1024)):
                chunks.append(chunk)
                size += len(chunk)

    reader, seen = threading.Thread(target=read, daemon=True), -1
    reader.start()
    while reader.is_alive() and seen != (seen := len(chunks)):
        reader.join(INPUT_SECONDS)
    return b"".join(chunks)


def say(line: str) -> None:
    """In UTF-8, whatever the system's code page."""
    sys.stdout.buffer.write(f"{line}\n".encode())
    sys.stdout.buffer.flush()
