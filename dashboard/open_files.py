"""The limit on open files, and how much of it connections may take."""

import resource
from contextlib import suppress
from typing import NamedTuple

_WANTED = (65_536, 10_240)
"""macOS may have no hard limit, and still refuse more than the second."""


class Room(NamedTuple):
    """Each figure includes the connections of the one before."""

    senders: int
    websockets: int
    connections: int
    files: int


def raise_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 <= soft < allowed:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
                return


def room() -> Room:
    """What is left over is for the database, request bodies, templates and probes."""
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    files = _WANTED[0] if soft == resource.RLIM_INFINITY else soft
    spare = min(files // 2, 256)
    return Room(files - spare, files - spare * 7 // 8, files - spare * 5 // 8, files)
