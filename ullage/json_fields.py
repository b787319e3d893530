"""Reading single facts out of JSON whose shape cannot be trusted."""

from pathlib import PureWindowsPath
from typing import Any

from ullage.wire import MAX_NAME_LENGTH, MAX_TOKENS

Json = dict[str, Any]


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def name(value: object, longest: int = MAX_NAME_LENGTH) -> str | None:
    """Text that the server will take, since it would refuse the whole event for one bad name."""
    if not isinstance(value, str):
        return None
    return value[:longest].replace("\0", "").encode(errors="replace").decode() or None


def folder_name(cwd: object) -> str | None:
    """Only the last component may leave the machine. Windows paths split on both slashes."""
    name = text(PureWindowsPath(cwd).name) if isinstance(cwd, str) else None
    return name and name.encode(errors="replace").decode()


def tokens(counts: Json, name: str) -> int:
    """Zero if absent. Raises `ValueError` for what is no count of tokens."""
    value = counts.get(name)
    if value is None:
        return 0
    if type(value) is not int or not 0 <= value <= MAX_TOKENS:
        raise ValueError(f"{name} is not a whole number from 0 to {MAX_TOKENS:,}")
    return value
