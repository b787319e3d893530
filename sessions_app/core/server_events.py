"""What the server itself tells a meter, as opposed to what senders tell it."""

from dataclasses import dataclass

from sessions_app.core.ladder import Facts
from sessions_app.core.meter import Meter


@dataclass(frozen=True, slots=True)
class LookedUp:
    """The immediate answer to `LookUp`, from what is already stored."""

    facts: Facts


@dataclass(frozen=True, slots=True)
class Correction:
    """Facts that arrive later, for the epoch in which they were asked for."""

    epoch: int
    facts: Facts


@dataclass(frozen=True, slots=True)
class Forked:
    origin: Meter
    used: int | None = None
    """The fill at the fork point, where that is not the origin's newest."""


@dataclass(frozen=True, slots=True)
class Restored:
    """A saved run's last request, which shows a fill only where there is none."""

    used: int
    model: str


@dataclass(frozen=True, slots=True)
class RequestGrew:
    request: str
    used: int


@dataclass(frozen=True, slots=True)
class SenderVanished:
    pass


ServerEvent = LookedUp | Correction | Forked | Restored | RequestGrew | SenderVanished
