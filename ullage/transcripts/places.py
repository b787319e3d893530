"""Where transcripts are kept."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ullage.transcripts.files import SUFFIXES


def usual_folders() -> list[Path]:
    """Only those that hold transcripts, and not the agents' settings or credentials."""
    home = Path.home()
    chosen = [one.strip() for one in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",")]
    claude = [Path(one) for one in chosen if one] or [home / ".claude", home / ".config/claude"]
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    folders = [
        *(root / "projects" for root in claude),
        codex / "sessions",
        codex / "archived_sessions",
    ]
    return [folder.expanduser() for folder in folders]


def files_in(path: Path) -> Iterator[Path]:
    """A folder's own files come before its subfolders', so a session before its subagents."""
    if path.is_file():
        yield path
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        visited.add(os.path.realpath(folder))
        subfolders[:] = sorted(
            n for n in subfolders if os.path.realpath(Path(folder, n)) not in visited
        )
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def transcripts_in(paths: Iterable[Path]) -> list[Path]:
    found = (one for path in paths for one in files_in(path) if one.name.endswith(SUFFIXES))
    return list(dict.fromkeys(found))
