"""goose: its database of sessions."""

import os
from pathlib import Path

from ullage.sources.goose.cursor import GooseCursor
from ullage.sources.records.database import DatabaseStore


def _files() -> list[Path]:
    if root := os.environ.get("GOOSE_PATH_ROOT"):
        folders = [Path(root, "data")]
    else:
        # The first on Linux and macOS, the second on Windows.
        folders = [Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "goose")]
        if roaming := os.environ.get("APPDATA"):
            folders.append(Path(roaming, "Block", "goose", "data"))
    return [folder / "sessions" / "sessions.db" for folder in folders]


STORE = DatabaseStore(GooseCursor, _files)
