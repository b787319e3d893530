"""What the ends of Claude Code's records say of a session, where the registry is silent."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ullage.json_fields import Json, mapping, mappings, text

TAIL_BYTES = 1024 * 1024
HISTORY_BYTES = 64 * 1024
TYPED_MILLISECONDS = 1500
HAS_A_REGISTRY = (2, 1, 139)
"""The earliest version that is known to."""

_START_SUBAGENTS = ("Agent", "Task")


def files_of(config: Path, session: str) -> list[Path]:
    """Its own transcript, then its subagents'."""
    own = [*(config / "projects").glob(f"*/{session}.jsonl")]
    return [*own, *(one for path in own for one in path.with_suffix("").rglob("agent-*.jsonl"))]


def last_written(files: list[Path]) -> float:
    return max(map(_written_at, files), default=0)


def tool_awaited(files: list[Path], since: float) -> str | None:
    """The name of the tool that was called and has no result, if there is just one such."""
    lately = [path for path in files[1:] if _written_at(path) >= since]
    names = {name for path in (*files[:1], *lately) for name in _unanswered(path)}
    names = names.difference(_START_SUBAGENTS) or names
    return names.pop() if len(names) == 1 else None


def began_with_compact(config: Path, session: str, since: float) -> bool:
    """Whether `/compact` was typed about then. A transcript has it only once it is over."""
    for row in _newest_first(config / "history.jsonl", HISTORY_BYTES):
        if row.get("sessionId") == session:
            typed, at = (text(row.get("display")) or "").split(), row.get("timestamp")
            is_then = isinstance(at, int) and abs(at - int(since * 1000)) < TYPED_MILLISECONDS
            return is_then and typed[:1] == ["/compact"]
    return False


def terminal_folder(transcript: Path) -> str | None:
    """Its working folder, if it last ran in a terminal and in a version that has a registry."""
    for row in _newest_first(transcript):
        if version := text(row.get("version")):
            is_recent = tuple(map(int, re.findall(r"\d{1,9}", version))) >= HAS_A_REGISTRY
            return text(row.get("cwd")) if is_recent and row.get("entrypoint") == "cli" else None
    return None


def _unanswered(transcript: Path) -> Iterator[str]:
    """Of the newest reply's calls. Each block of a reply is a row."""
    answered, reply = set(), None
    for row in _newest_first(transcript):
        message = mapping(row.get("message"))
        blocks = mappings(message.get("content"))
        if row.get("type") == "user":
            results = {text(block.get("tool_use_id")) for block in blocks} - {None}
            if not (results or row.get("isMeta")):
                return
            answered |= results
        elif row.get("type") == "assistant":
            if (reply := reply or message.get("id")) != message.get("id"):
                return
            calls = (block for block in blocks if block.get("type") == "tool_use")
            names = (
                text(call.get("name")) for call in calls if text(call.get("id")) not in answered
            )
            yield from filter(None, names)


def _newest_first(transcript: Path, size: int = TAIL_BYTES) -> Iterator[Json]:
    try:
        with transcript.open("rb") as file:
            file.seek(max(transcript.stat().st_size - size, 0))
            lines = file.read(size).splitlines()
    except OSError:
        return
    for line in reversed(lines):
        with suppress(ValueError, RecursionError):
            yield mapping(json.loads(line))


def _written_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
