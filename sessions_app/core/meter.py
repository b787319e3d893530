"""The state of one session.

It is stored as JSON, so a new field goes last, with a default, and a field is never renamed.
"""

import math
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal

from sessions_app.core.agents import Profile, profile_of
from sessions_app.core.forecast import TurnsLeft, turns_left
from sessions_app.core.ladder import Facts, Limit, decide
from sessions_app.core.sender_limit import SenderLimit
from sessions_app.core.signs import Signs
from ullage.events import Reason

Activity = Literal["working", "waiting", "idle"]
SessionState = Literal[Activity, "disconnected", "closed"]
EpochReason = Literal["model_changed", "provider_changed", "override_changed", "closed"]


@dataclass(frozen=True, slots=True)
class Turn:
    """The turn in progress."""

    began_after_switch: bool = True
    last_size: int | None = None
    fell_to_zero: bool = False


@dataclass(frozen=True, slots=True)
class Suspicion:
    """Sizes that may belong to a model that the session has left."""

    sizes: tuple[int, ...] = ()
    changed: tuple[Literal["provider", "model"], ...] = ()
    """What the latest switch changed."""
    dropped: dict[int, int] = field(default_factory=dict)
    """Each size dropped since that switch, with the `used` that it first came with."""


@dataclass(frozen=True, slots=True)
class Compacted:
    """The newest compaction. As an effect, it asks for its record to be written or amended."""

    number: int
    """From 1, or 0 for one that was reported too late to move the meter."""
    before: int | None
    after: int | None
    inferred: bool = False
    awaits_reading: bool = False
    is_news: bool = True
    """The fill has not risen since, so a report of a compaction may be of this one."""
    automatic: bool | None = None


@dataclass(frozen=True, slots=True)
class Carried:
    """What the latest switch or fork brought along, which the present model has not accepted."""

    fill: int | None = None
    at: datetime | None = None
    """When the switch was."""
    models: tuple[str, ...] = ()
    """The names of the model that was left."""
    awaits_turn: bool = False


@dataclass(frozen=True, slots=True)
class Moved:
    """The latest switch or close. An answer to an earlier question is stale."""

    at: datetime
    reason: EpochReason


@dataclass(frozen=True, slots=True)
class Overflowed:
    """A prompt that did not fit. As an effect, it asks for its record to be written."""

    since: datetime
    """When this run of them began."""
    at: datetime
    truncated: bool
    limit: int | None
    prompt: int | None
    read: int | None
    inferred: bool = False
    fill: int | None = None
    """The meter's reading that goes with it."""
    lower_bound: bool = False
    withdrawn: bool = False
    """It was inferred, and proved to be a compaction."""


@lru_cache(maxsize=4096)
def _decided(
    used: int | None,
    accepted: int,
    facts: Facts,
    override: int | None,
    agent: int | None,
    shown_window: int | None,
    stated_point: int | None,
    *names: str,
) -> tuple[Limit, float]:
    """Every event asks for it, more than once. Second comes the least of the figures in it."""
    limit = decide(
        facts,
        override=override,
        agent=agent,
        used=used,
        accepted=accepted,
        profile=profile_of(*names),
        shown_window=shown_window,
        stated_point=stated_point,
    )
    return limit, min([*limit.candidates.values(), limit.compacts_at or math.inf])


_DECIDING = attrgetter(
    *("facts", "override", "agent_size", "shown_window", "stated_point"),
    *("agent", "model", "model_id", "resolved_model"),
)


@dataclass
class Meter:
    """Field values are never changed in place, so a shallow copy is a snapshot."""

    agent: str = ""
    provider: str = ""
    model: str = ""
    model_id: str = ""
    resolved_model: str = ""
    title: str = ""
    project: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)

    epoch: int = 0
    epoch_reason: EpochReason | None = None
    closed: bool = False
    disconnected: bool = False
    activity: Activity = "idle"
    turn: Turn | None = None
    reports_turns: bool = False
    outcome: Literal["completed", "cancelled", "failed"] | None = None
    """How the last turn ended."""
    steered_at: datetime | None = None
    """The sender's newest timestamp on an `open`, a `configure` or a `close`."""
    stated_at: datetime | None = None

    used: int | None = None
    read_at: datetime | None = None
    read_from: str = ""
    """The request that gave the newest reading, if one did."""
    fill_is_inherited: bool = False

    override: int | None = None
    agent_size: int | None = None
    suspicion: Suspicion = field(default_factory=Suspicion)
    facts: Facts = field(default_factory=Facts)

    currency: str = ""
    cost_counters: dict[str, Decimal] = field(default_factory=dict)
    costs: dict[str, Decimal] = field(default_factory=dict)

    named_secondhand: bool = False
    """The provider and model were read from records, and not heard from the agent."""
    waiting_since: datetime | None = None
    fill_at_switch: int | None = None
    trend: tuple[int, ...] = ()
    """The latest readings."""
    turn_fills: tuple[int, ...] = ()
    """Where each turn since the last compaction ended. With no turns reported, each reading."""
    compacted: Compacted | None = None

    costed_at: datetime | None = None
    """The time of the newest reading that had a cost."""

    accepted: int | None = None
    """The largest prompt that the present model took. None until that is first judged."""
    carried: Carried | None = None
    shown_window: int | None = None
    """The window that the agent gave away by where it compacted."""
    stated_point: int | None = None
    """Where the agent says that it will compact."""
    fills_before_fall: tuple[int, ...] = ()
    """`turn_fills` before the newest compaction, if that was inferred and so may be withdrawn."""
    out_of_order: bool = False
    """An event came late, so these names may not be the ones that a turn ran under."""
    bare_open: str = ""
    """A digest of the last `open` with neither an id nor a time, as a status line repeats it."""

    branch: str = ""
    reason: Reason | None = None
    """What it is waiting for, or working at."""
    tool: str = ""
    turn_began_at: datetime | None = None
    """Of the turn in progress, or else of the last one."""
    turn_ended_at: datetime | None = None
    """None while a turn is in progress."""
    wait_lasts: bool = False
    """The wait outlives the sender that told of it."""
    waits_secondhand: bool = False
    signs: Signs | None = None
    """Once a hook or a watcher of its process has spoken, these decide its state."""

    account: str = ""
    """The label of the account whose quotas it uses."""
    refused_at: datetime | None = None
    """When the agent last said that its plan's allowance was used up."""
    quota_resets_at: datetime | None = None

    moved: Moved | None = None
    sender_limit: SenderLimit | None = None
    overflow: Overflowed | None = None
    """The newest, until a prompt has fitted again."""
    last_prompt: int | None = None
    """The input of the request that gave the fill. 0 if its sender judges cuts itself."""

    def copy(self) -> "Meter":
        """Ten times faster than `copy.copy`, and made for every event."""
        twin = object.__new__(Meter)
        twin.__dict__ = self.__dict__.copy()
        return twin

    @property
    def state(self) -> SessionState:
        if self.closed:
            return "closed"
        return "disconnected" if self.disconnected else self.activity

    @property
    def has_failed(self) -> bool:
        return self.outcome == "failed" and self.state in ("idle", "closed")

    @property
    def is_out_of_quota(self) -> bool:
        """Whether the agent gave that as the cause of its last turn's failure."""
        refused, began = self.refused_at, self.turn_began_at
        return bool(self.has_failed and refused and refused >= (began or refused))

    @property
    def profile(self) -> Profile:
        return profile_of(self.agent, self.model, self.model_id, self.resolved_model)

    @property
    def largest_prompt(self) -> int:
        if self.accepted is not None:
            return self.accepted
        # A restored run, or a meter stored before `accepted` was, has only its fill to go by.
        return 0 if self.fill_at_switch or self.fill_is_inherited else self.used or 0

    @property
    def limit(self) -> Limit:
        known = _DECIDING(self)
        # The fill changes with each event, but matters only once it has passed some figure.
        if (last := self.__dict__.get("_last_decided")) is None or last[0] != known:
            last = self.__dict__["_last_decided"] = known, *_decided(None, 0, *known)
        limit: Limit = last[1]
        if (self.used or 0) <= last[2] and (self.accepted or 0) <= last[2]:
            return limit
        return _decided(self.used, self.largest_prompt, *known)[0]

    @property
    def is_being_cut(self) -> bool:
        return bool(self.overflow and self.overflow.truncated)

    @property
    def is_unverified(self) -> bool:
        """Nothing but the agent's word, or a guess, stands for what a self-hosted server takes."""
        return self.facts.self_hosted and self.limit.origin not in ("override", "served", "unknown")

    @property
    def tokens_left(self) -> int | None:
        """Until the agent compacts or, failing that, until the limit."""
        full_at = self.limit.full_at
        if self.closed or self.used is None or full_at is None:
            return None
        return 0 if self.is_being_cut else max(full_at - self.used, 0)

    @property
    def turns_left(self) -> TurnsLeft | None:
        if self.closed or self.is_being_cut:
            return None
        return turns_left(self.turn_fills, self.used, self.limit.full_at)

    @property
    def compactions(self) -> int:
        return self.compacted.number if self.compacted else 0

    @property
    def shown_model(self) -> str:
        return self.model or self.resolved_model

    @property
    def served_name(self) -> str:
        """The name under which the provider knows the model."""
        return self.model_id or self.model

    @property
    def cost(self) -> Decimal | None:
        """What the agent has reported, in the currency that it used last."""
        return self.costs.get(self.currency)
