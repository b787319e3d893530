"""What the server itself tells a meter, and what a transition asks of the server."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from sessions_app.core.ladder import Facts, Origin
from sessions_app.core.meter import Compacted, Meter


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


Signal = LookedUp | Correction | Forked | Restored | RequestGrew | SenderVanished


@dataclass(frozen=True, slots=True)
class LookUp:
    """Find the facts for the meter's provider and model, probing if need be."""


@dataclass(frozen=True, slots=True)
class Remember:
    """Keep this size as the agent's word on the meter's provider and model."""

    size: int


@dataclass(frozen=True, slots=True)
class ModelInUse:
    """The model has just answered, so its server has it loaded."""


@dataclass(frozen=True, slots=True)
class Charged:
    """The agent's cost counter rose by this much."""

    amount: Decimal
    currency: str


@dataclass(frozen=True, slots=True)
class Superseded:
    """The event is older than what the meter shows, and belongs in history only."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """Record that a limit was applied or dropped."""

    outcome: Literal["applied", "dropped"]
    tokens: int | None
    origin: Origin
    reason: str | None = None
    replaced: int | None = None


Effect = LookUp | Remember | ModelInUse | Charged | Superseded | Verdict | Compacted
