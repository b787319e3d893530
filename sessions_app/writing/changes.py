"""The one value that tells listeners what a transaction changed."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from sessions_app.core.meter import Meter
from sessions_app.models import Quota, Session

NEWS = timedelta(minutes=15)
"""What happened longer ago is history, as in an import, and raises no alert or mark."""


class MeterStep(NamedTuple):
    """A meter as one event left it. A session may fill and compact within one transaction."""

    session: Session
    meter: Meter
    at: datetime


def likenesses_of(looks: Iterable[str], fills: Iterable[int | None]) -> set[int]:
    """As numbers, since they go through Redis. Two that agree by chance only cost a rendering."""
    return {*(zlib.crc32(look.encode()) for look in looks), *filter(None, fills)}


@dataclass(slots=True)
class Touched:
    """What changed of somebody's data, closely enough for a page to draw only that again."""

    sessions: set[int] = field(default_factory=set)
    rearranged: set[int] = field(default_factory=set)
    """Those of them that a list may now show elsewhere, or count otherwise."""
    restated: set[int] = field(default_factory=set)
    """Those whose state, or mark of a finished turn, has changed."""
    relatives: set[int] = field(default_factory=set)
    """Their parents and origins."""
    likenesses: set[int] = field(default_factory=set)
    """Of their labels and calls, by which a stranger may be a session's twin or its double."""
    spend: bool = False
    quotas: bool = False
    tokens: bool = False
    limits: bool = False
    anything: bool = False
    """It cannot be told what."""

    def absorb(self, other: "Touched") -> None:
        self.sessions |= other.sessions
        self.rearranged |= other.rearranged
        self.restated |= other.restated
        self.likenesses |= other.likenesses
        self.relatives |= other.relatives
        for name in ("spend", "quotas", "tokens", "limits", "anything"):
            setattr(self, name, getattr(self, name) or getattr(other, name))


@dataclass(slots=True)
class Changes:
    users: set[int] = field(default_factory=set)
    """Whose sessions or tokens changed. One added directly may have had any change."""
    limits: bool = False
    wants_probe: bool = False
    alerts: bool = False
    touched: dict[int, Touched] = field(default_factory=dict, compare=False, kw_only=True)
    """By user. At the commit, these join `users`."""

    # These three are emptied at the commit, since only the writer's thread may use its sessions.
    sessions: list[Session] = field(default_factory=list)
    steps: list[MeterStep] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    """Those whose present window has a new reading."""

    def of(self, user_id: int) -> Touched:
        """To note in."""
        if (touched := self.touched.get(user_id)) is None:
            touched = self.touched[user_id] = Touched(anything=user_id in self.users)
        return touched

    def absorb(self, committed: "Changes") -> None:
        for user_id in committed.users:
            self.of(user_id).absorb(committed.of(user_id))
        self.users |= committed.users
        self.limits |= committed.limits
        self.alerts |= committed.alerts
