"""The latest signs of a session's state, kept so that a late one can be put in its place."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from sessions_app.core.standing import Sign, Standing

KEPT = 16
SILENCE = {"working": timedelta(minutes=15), "waiting": timedelta(hours=1)}
"""After this long with no word, a session in that state may as well be dead or asleep."""


@dataclass(frozen=True, slots=True)
class Signs:
    heard_at: datetime
    """When the last signal arrived, by the server's clock."""
    recent: tuple[Sign, ...] = ()
    before: Standing = field(default_factory=Standing)
    """What all the earlier ones came to."""
    closed_at: datetime | None = None
    model: str = ""
    """As the newest signal that had one spelled it."""
    named_at: datetime | None = None
    counts_turn: bool = False
    """The turn in progress is counted from hooks, since no `state` event tells of it."""
    fill_noted: int | None = None
    """What such a turn last added to `Meter.turn_fills`."""

    def standing(self) -> Standing:
        standing = replace(self.before)
        for sign in self.recent:
            standing.follow(sign)
        return standing

    def adding(self, sign: Sign) -> "Signs":
        if sign in self.recent or (self.before.at and sign.at < self.before.at):
            return self
        place = bisect_right(self.recent, sign.at, key=lambda one: one.at)
        recent, before = (*self.recent[:place], sign, *self.recent[place:]), self.before
        if len(recent) > KEPT:
            before = replace(before)
            before.follow(recent[0])
        return replace(self, recent=recent[-KEPT:], before=before)

    def not_after(self, latest: datetime) -> "Signs":
        def capped(at: datetime | None) -> datetime | None:
            return at and min(at, latest)

        old = self.before
        before = replace(
            old,
            at=capped(old.at),
            closed_at=capped(old.closed_at),
            began_at=capped(old.began_at),
            ended_at=capped(old.ended_at),
            stopped_at=capped(old.stopped_at),
            waits=_not_after(old.waits, latest),
            last_turn=None,
        )
        return replace(
            self,
            heard_at=min(self.heard_at, latest),
            recent=_not_after(self.recent, latest),
            before=before,
            closed_at=capped(self.closed_at),
            named_at=capped(self.named_at),
        )


def _not_after(signs: tuple[Sign, ...], latest: datetime) -> tuple[Sign, ...]:
    return tuple(sign._replace(at=min(sign.at, latest)) for sign in signs)
