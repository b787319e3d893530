"""The several accounts that may describe a session's calls, and each one's share in the totals.

Money is in units of 10⁻¹². `reconcile.py` has the rule that turns accounts into shares.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sessions_app.core.ledger import Counts
from sessions_app.core.turns import StateMark

USD = "USD"


class Spend(NamedTuple):
    """Something that counts whatever else is said: a request, or a subagent's share."""

    id: Hashable
    at: datetime
    counts: Counts
    cost: int | None
    """None for tokens that have no price."""
    model: str = ""
    currency: str = USD
    own_call: bool = True
    """A request of this very session."""
    partial: bool = False
    resumes: bool = True
    """A call of the main conversation, which shows that the session went on."""
    deleted: bool = False
    """It counts no more, but it still explains its part of a counter."""


class TurnUsage(NamedTuple):
    id: Hashable
    at: datetime
    counts: Counts
    provider: str = ""
    model: str = ""


class Rise(NamedTuple):
    """Of the agent's running cost, which may include its subagents'."""

    id: Hashable
    at: datetime
    amount: int
    currency: str = USD
    used: int = 0
    """The fill that was reported with it, or 0."""
    whole_session: bool = False
    rose_to: int | None = None
    """Given where a turn with no rise has lost its readings, and was not free."""


class ModelCount(NamedTuple):
    id: Hashable
    counts: Counts
    provider: str
    model: str
    cost: int | None = None


class Counter(NamedTuple):
    """What the agent's own counter gained from `since` on, subagents included."""

    id: Hashable
    since: datetime
    at: datetime
    counts: Counts
    models: Sequence[ModelCount] = ()


class Accounts(NamedTuple):
    spends: Sequence[Spend] = ()
    marks: Sequence[StateMark] = ()
    turns: Sequence[TurnUsage] = ()
    rises: Sequence[Rise] = ()
    counters: Sequence[Counter] = ()
    pairs_by_counts: bool = False
    """The requests' times are too rough to say which turn each is in."""


PriceOfSum = Callable[[str, str, datetime, Counts], int | None]
"""Takes the provider, the model, the time and the counts."""


@dataclass(slots=True)
class Share:
    """What an account adds to everything that is known more exactly."""

    counts: Counts = field(default_factory=Counts)
    estimate: int | None = None
    reported: int = 0


@dataclass(slots=True)
class Shares:
    by_id: dict[Hashable, Share] = field(default_factory=dict)
    billed: set[Hashable] = field(default_factory=set)
    """Spends and shares that have no price, but are within a cost that the agent reported."""
    counted_until: dict[Hashable, datetime | None] = field(default_factory=dict)
    """For each counter, when the session next made a call."""
