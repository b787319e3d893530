"""Each tap's note of the session that its agent works on, by which a proxy counts a call once.

It is for agents that name no session to their model server. A note is never sent.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from ullage.client.home import data_folder, write_private

FIRST_NOTE_SECONDS = 2.0


def folder() -> Path:
    """A proxy makes it, so that no notes are left where none has ever run."""
    return data_folder() / "tapped"


def note(session: str | None) -> None:
    """Empty as the tap starts, and None as it ends."""
    path = folder() / str(os.getpid())
    with suppress(OSError, ValueError):
        path.unlink() if session is None else write_private(path, session)


def session_of(tap: int) -> str | None:
    """Waits a moment for a first one, since a tap reads its messages a little after they pass."""
    path, deadline = folder() / str(tap), time.monotonic() + FIRST_NOTE_SECONDS
    with suppress(OSError, ValueError):
        while not (session := path.read_text("utf-8")) and time.monotonic() < deadline:
            time.sleep(0.02)
        return session or None
    return None


def taps_in(notes: Path) -> list[int]:
    with suppress(OSError):
        return [int(path.name) for path in notes.iterdir() if path.name.isdecimal()]
    return []


def tap_behind(port: int, notes: Path) -> int | None:
    """The tap whose agent has a connection open from this port."""
    import psutil

    for tap in taps_in(notes):
        path = notes / str(tap)
        try:
            process = psutil.Process(tap)
            if process.create_time() > path.stat().st_mtime + 2:
                raise psutil.NoSuchProcess(tap)  # Its id has gone to another.
            for agent in process.children(recursive=True):
                with suppress(psutil.Error):
                    if any(c.laddr and c.laddr.port == port for c in agent.net_connections("tcp")):
                        return tap
        except psutil.NoSuchProcess:
            path.unlink(missing_ok=True)
        except (psutil.Error, OSError):
            pass
    return None
