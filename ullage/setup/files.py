"""Reading and replacing the user's files."""

import errno
import os
import shutil
import sys
import tempfile
from pathlib import Path

from ullage.meter_text import printable


def read(path: Path) -> str | None:
    """With its own line endings. None if there is no such file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


def behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    """Replacing a file needs no permission on it, so a read-only one must be looked for."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")


def replace(path: Path, text: str) -> None:
    """In one step, keeping its mode, its owner and any symbolic link to it."""
    target = behind_links(path)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(descriptor)
        if target.exists():
            shutil.copymode(target, draft)
            if sys.platform != "win32" and os.geteuid() == 0:
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def shown(path: Path | str) -> str:
    """Short, and safe to print."""
    home, text = f"{Path.home()}{os.sep}", str(path)
    short = f"~{os.sep}{text.removeprefix(home)}" if text.startswith(home) else text
    return printable(short)
