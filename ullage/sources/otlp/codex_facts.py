"""What is remembered of Codex's conversations on one machine. It is stored as JSON.

Times are in milliseconds.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ullage.json_fields import Json
from ullage.sources.otlp.attributes import count, has_failed, name, optional
from ullage.sources.otlp.calls import Call
from ullage.sources.otlp.records import Record
from ullage.wire import MAX_TOKENS

EVENTS = ("codex.conversation_starts", "codex.user_prompt", "codex.tool_result")
CONVERSATIONS_KEPT = 100
CALLS_KEPT = 3
STARTS_KEPT = 4
SPAWNS_KEPT = 50

_USABLE_PERCENT = 95
"""Of the configured window: what Codex itself reports as its size."""
_COMPACTS_BY_PERCENT = 90
_PROVIDER_IDS = {"OpenAI": "openai", "Amazon Bedrock": "amazon-bedrock"}
"""It exports a provider's display name, where its rollouts have the id."""


@dataclass(frozen=True, slots=True)
class Start:
    """A conversation starts again each time that it is resumed."""

    at: int
    provider: str | None = None
    window: int | None = None
    compacts_at: int | None = None
    client: str | None = None
    is_restricted: bool = False
    """It may not ask, write or use an MCP server."""


@dataclass(frozen=True, slots=True)
class Spawn:
    """A call of the tool that starts a subagent."""

    at: int
    """When it ended."""
    began: int
    agent: str | None = None


@dataclass(slots=True)
class Conversation:
    heard_at: int = 0
    starts: list[Start] = field(default_factory=list)
    prompts: list[int] = field(default_factory=list)
    spawns: list[Spawn] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    used_tools: bool = False
    watched_provider: str | None = None
    """Not None if a watcher or a tap reports it too: the provider that the session has."""

    @property
    def first_prompts(self) -> set[int]:
        """Of the conversation, and after each time that it was resumed."""
        starts = (0, *(start.at for start in self.starts))
        return {min((at for at in self.prompts if at >= since), default=0) for since in starts} - {
            0
        }


Conversations = dict[str, Conversation]
Timed = TypeVar("Timed", Start, Spawn)


def note(conversation: Conversation, event: str, record: Record) -> None:
    given, at = record.attributes, record.nanoseconds // 1_000_000
    if event == "codex.conversation_starts":
        conversation.starts.append(_start(given, at))
    elif event == "codex.user_prompt":
        conversation.prompts.append(at)
    elif event == "codex.tool_result":
        conversation.used_tools = True
        is_spawn = str(given.get("tool_name")).endswith("spawn_agent")
        if is_spawn and not (has_failed(given) or given.get("mcp_server")):
            began = at - (optional(given, count, "duration_ms") or 0)
            conversation.spawns.append(Spawn(at, began, name(given, "agent_id")))


def _start(given: Json, at: int) -> Start:
    provider = optional(given, name, "provider_name")
    window, limit = (_setting(given, key) for key in ("context_window", "auto_compact_token_limit"))
    if window and limit:
        limit = min(limit, window * _COMPACTS_BY_PERCENT // 100)
    policies = (given.get("approval_policy"), given.get("sandbox_policy"))
    return Start(
        at,
        provider and _PROVIDER_IDS.get(provider, provider),
        window and window * _USABLE_PERCENT // 100,
        limit,
        optional(given, name, "originator"),
        is_restricted=policies == ("never", "read-only") and not given.get("mcp_servers"),
    )


def _setting(given: Json, key: str) -> int | None:
    """People write a huge or negative number to mean that there is no limit."""
    value = given.get(key)
    return (
        None if type(value) is int and not 0 < value <= MAX_TOKENS else optional(given, count, key)
    )


def joined(earlier: Conversations, later: Conversations) -> Conversations:
    """The same whichever came first, and however often."""
    whole = dict(earlier)
    for own, new in later.items():
        old = earlier.get(own) or Conversation()
        calls = {call.key: call for call in (*old.calls, *new.calls)}
        whole[own] = Conversation(
            max(old.heard_at, new.heard_at),
            _in_order([*old.starts, *new.starts]),
            sorted({*old.prompts, *new.prompts}),
            _in_order([*old.spawns, *new.spawns]),
            sorted(calls.values(), key=lambda call: (call.at or "", call.key)),
            old.used_tools or new.used_tools,
            old.watched_provider if new.watched_provider is None else new.watched_provider,
        )
    return whole


def _in_order(facts: Iterable[Timed]) -> list[Timed]:
    return sorted(dict.fromkeys(facts), key=lambda fact: fact.at)


def trimmed(conversations: Conversations) -> Conversations:
    recent = sorted(conversations.items(), key=lambda pair: pair[1].heard_at)[-CONVERSATIONS_KEPT:]
    return {
        own: replace(
            one,
            starts=one.starts[-STARTS_KEPT:],
            prompts=sorted({*one.prompts[:2], *one.first_prompts}),
            spawns=one.spawns[-SPAWNS_KEPT:],
            calls=one.calls[-CALLS_KEPT:],
        )
        for own, one in recent
    }
