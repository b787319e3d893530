"""Whether a budget is spent, for the commands that an agent waits for.

As a child of the status line, it posts that line's events, asks, and leaves a note of the answer.
"""

import json
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from ullage.client import quick_post
from ullage.client.folder import data_folder, private_folder
from ullage.json_fields import Json, mapping, text
from ullage.names import digest

NOTES = "spent-budgets"
NOTE_SECONDS = 600
"""A budget may have been raised since, or its period have ended."""


def ask(session: str, project: str = "") -> str | None:
    """Why to stop. Raises whatever keeps it from knowing."""
    from ullage.client.home import default_source  # The status line itself needs only the note.

    query = urlencode({"source": default_source(), "session": session, "project": project})
    decision = mapping(json.loads(quick_post.call(f"budget?{query}")))
    return text(decision.get("reason")) if decision.get("stop") is True else None


def is_noted(session: str) -> bool:
    with suppress(OSError):
        return _is_fresh(_note(session))
    return False


def _note(session: str) -> Path:
    return data_folder() / NOTES / digest(session)


def _is_fresh(note: Path) -> bool:
    return abs(time.time() - note.stat().st_mtime) < NOTE_SECONDS


def _post_and_note(events: Sequence[Json]) -> None:
    quick_post.post_in_time(events)
    session = events[0]["session"]
    note = _note(session)
    if not ask(session):
        note.unlink(missing_ok=True)
        return
    private_folder(data_folder())
    for other in private_folder(note.parent).iterdir():
        if not _is_fresh(other):
            other.unlink(missing_ok=True)
    note.touch()


if __name__ == "__main__":
    given = json.loads(sys.stdin.buffer.read())
    quick_post.for_at_most(quick_post.CHILD_SECONDS, lambda: _post_and_note(given))
