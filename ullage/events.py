"""The events that every source is translated into, and their validation."""

import json
import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ullage import wire

MAX_CURRENCIES = 8
MAX_RUNNING_SUBAGENTS = 64
# Other agents start a fork's cost counter at zero.
AGENTS_WHOSE_FORKS_INHERIT_COST = frozenset({"opencode"})

_SURROGATE = re.compile("[\ud800-\udfff]")
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt ]")


class InvalidEvent(ValueError):
    """An event that cannot be accepted. The message names the cause."""


def storable(value: object) -> object:
    """Refuse text that a database cannot hold."""
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("text holds a NUL character")
        if not value.isascii() and _SURROGATE.search(value):
            raise ValueError("text holds a lone surrogate")
    return value


def _check_nested(value: object, depth: int) -> None:
    if depth > wire.MAX_METADATA_DEPTH:
        raise ValueError(f"nested deeper than {wire.MAX_METADATA_DEPTH} levels")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("holds a number that is not finite")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            _check_nested(item, depth + 1)
    storable(value)


def checked_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    _check_nested(metadata, depth=0)
    if len(json.dumps(metadata, ensure_ascii=False).encode()) > wire.MAX_METADATA_BYTES:
        raise ValueError(f"larger than {wire.MAX_METADATA_BYTES:,} bytes")
    return metadata


def _timestamp_text(value: object) -> object:
    if not (isinstance(value, str) and _DATE_AND_TIME.match(value)):
        raise ValueError("must be an RFC 3339 timestamp such as 2026-01-31T09:30:00Z")
    return value


def _in_utc(moment: datetime) -> datetime:
    if moment.year < 1970:
        raise ValueError("is before 1970")
    # PostgreSQL refuses some offsets. The last year could overflow, and counts as arrival anyway.
    return moment.astimezone(UTC) if moment.year < 9999 else moment


def _without_float_noise(amount: Decimal) -> Decimal:
    # Agents add up floats and send 0.09429200000000001.
    return round(amount, 10).normalize()


Tokens = Annotated[int, Field(strict=True, ge=0, le=wire.MAX_TOKENS)]
Window = Annotated[int, Field(strict=True, ge=1, le=wire.MAX_TOKENS)]
Name = Annotated[str, Field(max_length=wire.MAX_NAME_LENGTH), BeforeValidator(storable)]
Identifier = Annotated[
    str, Field(min_length=1, max_length=wire.MAX_NAME_LENGTH), BeforeValidator(storable)
]
Title = Annotated[str, Field(max_length=wire.MAX_TITLE_LENGTH), BeforeValidator(storable)]
Metadata = Annotated[dict[str, Any], AfterValidator(checked_metadata)]
Timestamp = Annotated[AwareDatetime, BeforeValidator(_timestamp_text), AfterValidator(_in_utc)]
Category = Literal[
    "baseline", "user", "assistant", "reasoning", "tool_calls", "tool_results", "summary"
]
Part = Literal["system_prompt", "tool_definitions", "memory", "injected"]
"""Of the baseline. `injected` is what the agent adds by itself, such as reminders."""
Reason = Literal["permission", "question", "dialog", "compacting", "background"]
"""The first three go with `waiting`, the others with `working`."""
Outcome = Literal["completed", "cancelled", "failed"]
HookSignal = Literal[
    "start",
    "prompt",
    "tool",
    "tool_done",
    "ask",
    "remind",
    "stop",
    "compacting",
    "compacted",
    "subagent_start",
    "subagent_stop",
]
ProcessSignal = Literal["found", "busy", "blocked", "idle", "granted", "alive", "exit"]
Money = Annotated[Decimal, Field(ge=0, le=wire.MAX_COST), AfterValidator(_without_float_noise)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())


class Cost(_Frozen):
    amount: Money
    currency: Identifier
    whole_session: StrictBool = False
    """The sender may have begun late, so a session's first figure covers its earlier turns too."""
    opening: StrictBool = False
    """It may hold another session's cost, so as a session's first figure it is not counted."""


class TokenCounts(_Frozen):
    """Input includes cached tokens, and output includes reasoning."""

    input: Tokens
    output: Tokens
    cache_read: Tokens | None = None
    cache_write: Tokens | None = None
    reasoning: Tokens | None = None


class TurnUsage(TokenCounts):
    lower_bound: StrictBool = False


class SavedTotals(TokenCounts):
    requests: Tokens


class ModelTotals(TokenCounts):
    model: Name
    cost: Money | None = None
    """What the agent says that they cost, in USD."""


class Item(_Frozen):
    """One thing that entered the context: a message, a tool's result, a tool's definition."""

    category: Category
    size: Tokens | None = None
    """In characters. Absent where they say nothing of its tokens, as for an image."""
    estimate: Tokens | None = None
    """The sender's guess at its tokens, where it can do better than a quarter of `size`."""
    tool: Name | None = None
    part: Part | None = None
    file: Name | None = None
    id: Name | None = None
    """By which `cleared` may name it later."""


class Contents(_Frozen):
    """How the context has changed since the request, or the reading, before this one."""

    items: Annotated[list[Item], Field(max_length=wire.MAX_ITEMS)] | None = None
    """What entered, beginning with the previous reply. Absent if the sender cannot tell."""
    cleared: Annotated[list[Name], Field(max_length=wire.MAX_ITEMS)] | None = None
    afresh: StrictBool = False
    """A compaction came between, so `items` is all that there is beside the baseline."""
    follows: Identifier | None = None
    """The request that this one goes on from, where the conversation was rewound."""


class ModelCall(TokenCounts, Contents):
    request: Identifier
    http_request: Identifier | None = None
    """The provider's HTTP request id, for sources that know only that one."""
    provider: Name | None = None
    model: Name | None = None
    at: Timestamp | None = None
    cache_write_1h: Tokens | None = None
    """The part of `cache_write` that is kept for an hour."""
    web_searches: Tokens | None = None
    tier: Name | None = None
    """The provider's name for a service at another price, such as `fast` or `priority`."""
    region: Name | None = None
    """Where the caller required it to run, such as `us`."""
    cost: Money | None = None
    """What the agent says that this call cost, in USD. It counts where no price is known."""
    fill: Tokens | None = None
    """What the context held afterwards, where the counts add up several passes over it."""
    lower_bound: StrictBool = False
    """The final counts were never recorded. A repeat without this flag clears it."""
    started_at: Timestamp | None = None
    """When it was sent, which is when the life of its entry in the provider's cache begins."""
    cache_life: Annotated[int, Field(strict=True, ge=1, le=wire.MAX_CACHE_LIFE)] | None = None
    """For how many seconds the provider keeps that entry."""
    miss_cause: Name | None = None
    """The provider's own word on why the cache was missed."""


class _Event(_Frozen):
    session: Identifier
    id: Identifier | None = None
    at: Timestamp | None = None
    secondhand: StrictBool = False
    """Read from the agent's records, so it yields to a sender that hears the agent itself."""
    restore: StrictBool | None = Field(default=None, exclude=True)
    """Brings the session back if it was deleted. By default, only a secondhand `open` does."""
    relayed: StrictBool = False
    """Seen by a proxy, so another sender may tell of the same call."""


class _Settings(_Event):
    provider: Name | None = None
    model: Name | None = None
    model_id: Name | None = None
    """The provider's own name for `model`, where the agent spells it differently."""
    limit: Window | None = None
    agent_size: Tokens | None = None
    """The agent's own window for the model named here."""
    compacts_at: Window | None = None
    """The fill at which the agent says that it will compact by itself."""
    title: Title | None = None
    branch: Name | None = None
    """The git branch that the agent works on."""
    metadata: Metadata | None = None


class Open(_Settings):
    type: Literal["open"] = "open"
    agent: Name | None = None
    project: Name | None = None
    parent: Identifier | None = None
    forked_from: Identifier | None = None
    forked_after: Identifier | None = None
    opening_cost: Cost | None = None
    """Where the agent's running cost starts, as after a resume or a fork. It is not spent now."""
    routine: StrictBool = False
    """It is sent at every refresh, so one just after an `exit` signal is no resume."""
    account: Name | None = None
    """The label of the account whose quotas it uses."""


class Configure(_Settings):
    type: Literal["configure"] = "configure"


class UsageUpdate(_Event, Contents):
    type: Literal["usage_update"] = "usage_update"
    used: Tokens
    size: Tokens | None = None
    cost: Cost | None = None
    model: Name | None = None
    provider: Name | None = None
    resolved_model: Name | None = None
    """The real id behind an alias such as `haiku`. It is never compared with `model`."""


class CostUpdate(_Event):
    """The running cost, at a moment when the fill is not known."""

    type: Literal["cost_update"] = "cost_update"
    cost: Cost


class Request(ModelCall, _Event):
    type: Literal["request"] = "request"
    context: StrictBool = True
    provisional: StrictBool = False
    """`request` was made up by the sender, and a saved run may know this call by its real id."""
    truncated: StrictBool | None = None
    """Whether the server cut the prompt, if the sender knows. An `overflow` gives the figures."""


class Aggregate(_Event):
    """A saved run: the requests that it names, in order, and what its usage counter held.

    With `since`, it names none: `totals` is what the session and its subagents used from then on.
    """

    type: Literal["aggregate"] = "aggregate"
    requests: Annotated[list[ModelCall], Field(max_length=wire.MAX_SAVED_REQUESTS)] = []
    since: Timestamp | None = None
    totals: SavedTotals | None = None
    entries: Annotated[list[TokenCounts], Field(max_length=wire.MAX_SAVED_REQUESTS)] = []
    """The counter's own list of requests, which has no ids."""
    models: Annotated[list[ModelTotals], Field(max_length=wire.MAX_COUNTER_MODELS)] = []
    """With `since`, the same `totals` model by model."""

    @model_validator(mode="after")
    def _claims_something(self) -> Self:
        if not (self.requests or (self.since and self.totals)):
            raise ValueError("requests: name at least 1, or give `since` and `totals`")
        return self


class State(_Event):
    type: Literal["state"] = "state"
    state: Literal["working", "waiting", "idle"]
    outcome: Outcome | None = None
    usage: TurnUsage | None = None
    reason: Reason | None = None
    tool: Name | None = None
    """The name of the tool that it is waiting to use."""
    lasting: StrictBool = False
    """The run is paused and can be resumed by another process, so the wait outlives its sender."""
    out_of_quota: StrictBool = False
    """The turn failed because the plan's allowance is used up."""
    resets_at: Timestamp | None = None
    """When that allowance returns."""


class Signal(_Event):
    """One thing that a hook, or a watcher of the agent's process, saw happen.

    Neither knows the whole state, so the server works it out. Usage and cost never depend on it.
    """

    type: Literal["signal"] = "signal"
    signal: Literal[HookSignal, ProcessSignal]
    reason: Literal["permission", "question", "dialog"] | None = None
    outcome: Outcome | None = None
    tool: Name | None = None
    call: Name | None = None
    """The id of the tool call."""
    subagent: Name | None = None
    """The subagent that it happened to, if not the session itself."""
    subagents: Annotated[list[Name], Field(max_length=MAX_RUNNING_SUBAGENTS)] | None = None
    """Those still at work, where the agent says."""
    agent: Name | None = None
    project: Name | None = None
    title: Title | None = None
    provider: Name | None = None
    model: Name | None = None
    agent_size: Window | None = None
    out_of_quota: StrictBool = False


class Compaction(_Event):
    type: Literal["compaction"] = "compaction"
    before: Tokens | None = None
    after: Tokens | None = None
    automatic: StrictBool | None = None


class Close(_Event):
    type: Literal["close"] = "close"


class _Evidence(_Event):
    """It is dropped unless the session has kept these names, and stayed open, since `asked_at`."""

    provider: Name | None = None
    model: Name | None = None
    asked_at: Timestamp | None = None
    kind: Name | None = None
    """Of the model server, such as `ollama`."""


class Limit(_Evidence):
    """A probe's answer from the agent's side. With no figures, the server gave none."""

    type: Literal["limit"] = "limit"
    served: Window | None = None
    advertised: Window | None = None
    unloaded: StrictBool | None = None
    """`advertised` is an upper bound. By default it is, for a self-hosted provider."""
    probed_at: Timestamp | None = None
    field: Name | None = None
    """Where in which reply the figure stood."""
    host: Name | None = None
    """The machine that was probed, if not the sender's own."""


class Overflow(_Evidence):
    """A prompt that did not fit."""

    type: Literal["overflow"] = "overflow"
    limit: Window | None = None
    prompt: Tokens | None = None
    truncated: StrictBool = False
    """It was cut in silence, and not refused. `prompt` is then an estimate."""
    read: Tokens | None = None
    """What was left of it."""
    lower_bound: StrictBool = False
    """The server stopped counting at `prompt`."""


class QuotaWindow(_Frozen):
    minutes: Annotated[int, Field(strict=True, ge=1, le=wire.MAX_QUOTA_MINUTES)]
    used_percent: Annotated[float, Field(strict=True, ge=0, le=wire.MAX_QUOTA_PERCENT)]
    resets_at: Timestamp
    scope: Name | None = None
    """What it covers, if not all that the account does."""
    scope_name: Name | None = None
    """What people call that."""


def _window_or_problem(given: object) -> QuotaWindow | str:
    if not isinstance(given, dict | QuotaWindow):
        return "it is not an object"
    try:
        return QuotaWindow.model_validate(given)
    except ValidationError as error:
        return describe(error)


class Quota(_Event):
    """How much of a plan's allowances is used. They belong to an account, not to the session."""

    type: Literal["quota"] = "quota"
    session: Annotated[Name, BeforeValidator(lambda name: "" if name is None else name)] = ""
    provider: Identifier
    account: Name | None = None
    windows: Annotated[
        list[Annotated[QuotaWindow | str, BeforeValidator(_window_or_problem)]],
        Field(max_length=wire.MAX_QUOTA_WINDOWS),
    ]
    """In place of a bad window stands what is wrong with it, so that it costs only itself."""


Event = (
    Open
    | Configure
    | UsageUpdate
    | Request
    | Aggregate
    | State
    | Compaction
    | Close
    | CostUpdate
    | Signal
    | Limit
    | Overflow
    | Quota
)

TYPES: tuple[str, ...] = tuple(kind.model_fields["type"].default for kind in get_args(Event))

_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def describe(error: ValidationError, *, skip: int = 0) -> str:
    """One line that names each bad field and why, without repeating the input.

    `skip` leaves out the start of each field's path.
    """
    return "; ".join(
        ".".join(map(str, problem["loc"][skip:]))
        + (": " if problem["loc"][skip:] else "")
        + problem["msg"].removeprefix("Value error, ")
        for problem in error.errors()[:5]
    )


def parse_event(raw: object) -> Event:
    if not isinstance(raw, dict):
        raise InvalidEvent("an event must be a JSON object")
    # Pydantic's own message would quote all of a bad type, however long.
    if (kind := raw.get("type")) not in TYPES:
        raise InvalidEvent(f"type: {kind!a:.40} is not one of {', '.join(TYPES)}")
    try:
        event: Event = _EVENT.validator.validate_python(raw)
    except ValidationError as error:
        raise InvalidEvent(describe(error, skip=1)) from None
    return event
