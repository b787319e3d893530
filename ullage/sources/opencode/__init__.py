"""opencode: its database of sessions."""

import os
from pathlib import Path

from ullage.sources.opencode.cursor import OpencodeCursor
from ullage.sources.records.database import DatabaseStore


def _files() -> list[Path]:
    """It uses the same folder on Linux, macOS and Windows."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    chosen = os.environ.get("OPENCODE_DB", "")
    named = [folder / chosen] if chosen not in ("", ":memory:") else []
    channels = sorted(folder.glob("opencode-*.db"))
    return list(dict.fromkeys([*named, folder / "opencode.db", *channels]))


STORE = DatabaseStore(OpencodeCursor, _files)
