"""The data folder, and keeping what is in it private."""

import os
import sys
from pathlib import Path

_UNDER_HOME = {"linux": ".local/share/ullage", "darwin": "Library/Application Support/ullage"}
"""What platformdirs would say. Loading it takes half as long as starting Python does."""


def data_folder() -> Path:
    if chosen := os.environ.get("ULLAGE_HOME"):
        return Path(chosen).expanduser().absolute()
    home = os.environ.get("HOME", "")
    if sys.platform in _UNDER_HOME and home.startswith("/") and not os.environ.get("XDG_DATA_HOME"):
        return Path(home, _UNDER_HOME[sys.platform])
    import platformdirs

    return platformdirs.user_data_path("ullage")


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = path.with_name(f"tmp{os.urandom(8).hex()}")
    with open(draft, "x", encoding="utf-8", opener=_for_its_owner) as file:
        file.write(text)
    draft.replace(path)


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
