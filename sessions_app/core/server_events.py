"""What the server itself tells a meter, as opposed to what senders tell it."""

from dataclasses import dataclass
from decimal import Decimal

from sessions_app.core.ladder import Facts
from sessions_app.core.meter import Compacted, Meter
from ullage import events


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
class SenderFound:
    """A sender's evidence, with what the server knows of where it comes from."""

    event: events.Limit | events.Overflow
    source: str
    kind: str
    cuts_silently: bool
    self_hosted: bool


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
    other_ids: tuple[str, ...] = ()
    """What other sources call it."""


@dataclass(frozen=True, slots=True)
class FillCorrected:
    """A request's counts add up several passes, and were taken for the size of the context."""

    summed_input: int
    summed: int
    """With the output."""
    fill: int
    largest_prompt: int
    """Of those that the present model took, as they are now known."""
    withdrawn: tuple[int, ...] = ()
    """The numbers of the compactions that were inferred from it alone."""
    previous: Compacted | None = None
    """The newest compaction that still stands."""


@dataclass(frozen=True, slots=True)
class SenderVanished:
    pass


@dataclass(frozen=True, slots=True)
class CostAmended:
    """A late event has changed an earlier rise of the running cost, or where that starts."""

    currency: str
    by: Decimal = Decimal(0)
    starts_at: Decimal | None = None


@dataclass(frozen=True, slots=True)
class OrderJudged:
    out_of_order: bool


ServerEvent = (
    LookedUp
    | Correction
    | SenderFound
    | Forked
    | Restored
    | RequestGrew
    | FillCorrected
    | SenderVanished
    | CostAmended
    | OrderJudged
)
