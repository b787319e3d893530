"""What a transition asks of the server."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from sessions_app.core.ladder import Origin
from sessions_app.core.meter import Compacted, Overflowed


@dataclass(frozen=True, slots=True)
class LookUp:
    """Find the facts for the meter's provider and model, probing if need be."""


@dataclass(frozen=True, slots=True)
class Remember:
    """Keep this size as the agent's word on the meter's provider and model."""

    size: int


@dataclass(frozen=True, slots=True)
class Forget:
    """The model took a larger prompt, so this size is no guide for later sessions."""

    size: int


@dataclass(frozen=True, slots=True)
class CompactedItself:
    """Keep this fill as where the user's agent compacts when it has this window."""

    window: int
    fill: int


@dataclass(frozen=True, slots=True)
class WindowShown:
    """Keep this as evidence of the window that the user's agent gives the meter's model."""

    basis: Literal["compacted", "accepted", "reported"]
    """The last two speak against what an earlier compaction showed."""
    tokens: int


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
    provider: str = ""
    model: str = ""
    """With `provider`, what a sender's figure was for."""


@dataclass(frozen=True, slots=True)
class NotCompacted:
    """The fall that was taken for this compaction was a cut."""

    number: int


Effect = (
    LookUp
    | Remember
    | Forget
    | ModelInUse
    | Charged
    | Superseded
    | Verdict
    | Compacted
    | CompactedItself
    | WindowShown
    | Overflowed
    | NotCompacted
)
