"""`--add-usage`: asks a stream for its counts, and keeps them from a client that did not ask."""

import json
import re

from ullage.json_fields import mapping

_END_OF_EVENT = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


def asking_for_usage(path: str, body: bytes) -> bytes | None:
    """None where the request needs no change."""
    try:
        asked = mapping(json.loads(body)) if path.rstrip("/").endswith("/completions") else {}
    except (ValueError, RecursionError):
        return None
    options = mapping(asked.get("stream_options"))
    if asked.get("stream") is not True or options.get("include_usage"):
        return None
    return json.dumps(asked | {"stream_options": options | {"include_usage": True}}).encode()


class WithoutUsage:
    """The event that carries them has no choices, which some clients crash on."""

    def __init__(self) -> None:
        self.rest = b""

    def __call__(self, chunk: bytes) -> bytes:
        *whole, self.rest = _END_OF_EVENT.split(self.rest + chunk)
        return b"".join(map(_without_usage, whole))


def _without_usage(event: bytes) -> bytes:
    try:
        said = mapping(json.loads(event.removeprefix(b"data:"))) if b'"usage"' in event else {}
    except (ValueError, RecursionError):
        return event
    if not said.pop("usage", None) or said.get("choices"):
        return event
    if "timings" not in said:
        return b""
    # llama.cpp moves them here from the last piece, and clients show them.
    empty = {"index": 0, "delta": {}, "finish_reason": None}
    return b"data: %s\n\n" % json.dumps(said | {"choices": [empty]}).encode()
