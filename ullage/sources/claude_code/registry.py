"""Claude Code's registry: each running process keeps its status in `sessions/<pid>.json`.

The file is undocumented, so every field is optional and an unknown status is passed over.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ullage.json_fields import Json, mapping, text

MAX_BYTES = 1024 * 1024
STATUSES = {"busy": "busy", "waiting": "blocked", "idle": "idle", "shell": "idle"}
"""As signals. `shell` is idle with a command left running in the background."""

_REASONS = {"permission prompt": "permission", "input needed": "question", "dialog open": "dialog"}
_SAFE_ID = re.compile(r"[\w-]{1,255}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Entry:
    pid: int
    session: str
    written_at: float
    cwd: str | None = None
    status: str | None = None
    reason: str | None = None
    status_at: float | None = None
    session_at: float | None = None
    """When the process changed to this session."""
    title: str | None = None
    process_start: str | None = None
    pid_domain: str | None = None
    transcript: str | None = None
    asking: str | None = None
    """In a note, the thread that has asked for a permission."""
    asked_at: float | None = None
    command: str | None = None
    """A digest of what it asked to run."""


def config_folders(roots: Iterable[Path]) -> dict[Path, set[str] | None]:
    """Those that the watched folders may belong to, each with the projects watched, if not all."""
    whole: list[Path] = []
    parts: dict[Path, set[str]] = {}
    for root in (one.resolve() if one.name != "projects" else one.absolute() for one in roots):
        if root.name in ("projects", "sessions"):
            whole.append(root.parent.resolve())
        if root.parent.name == "projects":
            parts.setdefault(root.parent.parent, set()).add(root.name)
        whole += (root, root / ".claude")
    return {**parts, **dict.fromkeys(whole)}


def project_folder(cwd: str) -> str:
    """The name of the folder that holds a project's transcripts."""
    return re.sub(r"[^A-Za-z0-9]", "-", cwd)


def is_id(text: str) -> bool:
    """Whether it is safe to look for a transcript of that name."""
    return bool(_SAFE_ID.fullmatch(text))


def read(path: Path) -> Entry | None:
    """None for a file that is no entry, as while it is being written. Raises `OSError`."""
    with path.open("rb") as file:
        content, written_at = file.read(MAX_BYTES), path.stat().st_mtime
    try:
        return parse(mapping(json.loads(content)), written_at)
    except (ValueError, RecursionError):
        return None


def parse(given: Json, written_at: float) -> Entry | None:
    pid, session = given.get("pid"), text(given.get("sessionId"))
    if not (type(pid) is int and 0 < pid < 2**31 and session and is_id(session)):
        return None
    status, started = STATUSES.get(text(given.get("status")) or ""), given.get("procStart")
    return Entry(
        pid,
        session,
        written_at,
        cwd=text(given.get("cwd")),
        status=status,
        reason=_REASONS.get(text(given.get("waitingFor")) or "") if status == "blocked" else None,
        status_at=_seconds(given.get("statusUpdatedAt")),
        session_at=_seconds(given.get("sessionSince")),
        title=None if given.get("nameSource") == "derived" else text(given.get("name")),
        process_start=str(started) if type(started) is int else text(started),
        pid_domain=text(given.get("pidDomain")),
        transcript=text(given.get("transcript")),
        asking=text(given.get("asking")),
        asked_at=_seconds(given.get("askedAt")),
        command=text(given.get("command")),
    )


def _seconds(milliseconds: object) -> float | None:
    if isinstance(milliseconds, int | float) and 10**12 < milliseconds < 10**13:
        return milliseconds / 1000
    return None
