"""A request's `Contents` as short JSON, since every request has one."""

import json
from typing import NamedTuple

from ullage.events import Contents

_COMPACT = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


class Listed(NamedTuple):
    """An `Item`. Stored by position, so a new field goes last."""

    category: str
    size: int | None = None
    estimate: int | None = None
    tool: str | None = None
    id: str | None = None
    part: str | None = None
    file: str | None = None


class Change(NamedTuple):
    """A `Contents`. Stored by position, so a new field goes last."""

    items: list[Listed] | None = None
    afresh: bool = False
    follows: str | None = None
    cleared: list[str] | None = None


def dumped(contents: Contents) -> str | None:
    if contents.items is None:
        return None
    items = [
        _shortened([one.category, one.size, one.estimate, one.tool, one.id, one.part, one.file])
        for one in contents.items
    ]
    afresh = contents.afresh or any(one.category == "summary" for one in contents.items)
    return _COMPACT(_shortened([items, afresh or None, contents.follows, contents.cleared]))


def loaded(stored: str | None) -> Change:
    if stored is None:
        return Change()
    items, *rest = json.loads(stored)
    return Change([Listed(*item) for item in items], *rest)


def better(stored: str | None, contents: Contents) -> str | None:
    """The first report stands, since a repeat may come from a copy that lacks what preceded it.

    One that names files has been read again with `--paths`.
    """
    names_files = any(item.file for item in contents.items or ())
    if stored is None or (names_files and not any(one.file for one in loaded(stored).items or ())):
        return dumped(contents)
    return stored


def _shortened(values: list[object]) -> list[object]:
    while values[-1] is None:
        values.pop()
    return values
