"""The attributes that are read, each under its names in order of preference. No other is kept."""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import TypeVar

from ullage.json_fields import Json, text, tokens
from ullage.wire import MAX_COST, MAX_NAME_LENGTH

Value = TypeVar("Value")

_USAGE, _COUNT = "gen_ai.usage.", "llm.token_count."

NAMES: dict[str, tuple[str, ...]] = {
    "session": (
        "gen_ai.conversation.id",
        "session.id",
        "conversation.id",
        "gcp.vertex.agent.session_id",
    ),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    "asked_model": ("gen_ai.request.model", "llm.request.model_name"),
    "model": ("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "model"),
    "key": ("gen_ai.response.id", "request_id", "gcp.vertex.agent.event_id"),
    "agent": ("gen_ai.agent.name", "agent.name"),
    "kind": ("gen_ai.operation.name", "openinference.span.kind", "llm.request.type"),
    "input": (
        f"{_USAGE}input_tokens",
        f"{_USAGE}prompt_tokens",
        f"{_COUNT}prompt",
        "gen_ai.aggregated_usage.input_tokens",
    ),
    "output": (
        f"{_USAGE}output_tokens",
        f"{_USAGE}completion_tokens",
        f"{_COUNT}completion",
        "gen_ai.aggregated_usage.output_tokens",
    ),
    "cache_read": (
        f"{_USAGE}cache_read.input_tokens",
        f"{_USAGE}cache_read_input_tokens",
        f"{_USAGE}details.cache_read_tokens",
        f"{_COUNT}prompt_details.cache_read",
        "gen_ai.aggregated_usage.cache_read.input_tokens",
    ),
    "cache_write": (
        f"{_USAGE}cache_write.input_tokens",
        f"{_USAGE}cache_creation.input_tokens",
        f"{_USAGE}cache_creation_input_tokens",
        f"{_USAGE}cache_write_input_tokens",
        f"{_USAGE}details.cache_write_tokens",
        f"{_COUNT}prompt_details.cache_write",
        "gen_ai.aggregated_usage.cache_creation.input_tokens",
    ),
    "reasoning": (
        f"{_USAGE}reasoning.output_tokens",
        f"{_USAGE}reasoning_tokens",
        f"{_USAGE}details.reasoning_tokens",
        f"{_COUNT}completion_details.reasoning",
    ),
    "tier": (
        "openai.response.service_tier",
        "gen_ai.openai.response.service_tier",
        "openai.request.service_tier",
        "gen_ai.openai.request.service_tier",
    ),
    "cost": ("llm.cost.total",),
}
SHARED_SESSION = "resource session"
"""A session that a resource names is filed under this, since any span's own comes first."""
SCOPE = "instrumentation scope"
IGNORED = "ignored attribute"
"""Why `optional` left out one of a record's attributes is filed under this."""
_ORDINARY_TIERS = ("auto", "default", "normal", "standard")
_OF_RESOURCES = ("service.name", "host.name", "ullage.project")
_OF_COMMAND_LINE_AGENTS = (
    *("event.name", "event.kind", "event.sequence", "event.timestamp", "prompt_id", "role"),
    *("query_source", "agent_id", "parent_agent_id", "provider_name"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"),
    *("input_token_count", "output_token_count", "cached_token_count", "cache_write_token_count"),
    *(
        "reasoning_token_count",
        "cached_content_token_count",
        "thoughts_token_count",
        "tool_token_count",
    ),
    *("cache_creation_1h_tokens", "cost_usd", "cost_usd_micros", "speed", "service_tier"),
    *("context_window_size", "context_window", "auto_compact_token_limit"),
    *("trigger", "success", "pre_tokens", "post_tokens", "tokens_before", "tokens_after"),
    *("originator", "approval_policy", "sandbox_policy", "mcp_servers"),
    *("tool_name", "mcp_server", "duration_ms"),
)
KEPT = frozenset(_OF_RESOURCES + _OF_COMMAND_LINE_AGENTS).union(*NAMES.values())


def name(attributes: Json, *keys: str) -> str | None:
    """The first of these that is present. Raises `ValueError` for one too long to store."""
    for key in keys:
        if key not in attributes:
            continue
        value = attributes[key]
        if found := str(value) if type(value) is int else text(value):
            if len(found) > MAX_NAME_LENGTH or "\0" in found:
                raise ValueError(
                    f"{key} is longer than {MAX_NAME_LENGTH} characters, or holds a NUL"
                )
            return found
    return None


def count(attributes: Json, *keys: str) -> int:
    """The first of these that is present, and never their sum. Codex sends numbers as text."""
    for key in keys:
        if (value := attributes.get(key)) is not None:
            if type(value) is int:
                return tokens(attributes, key)
            digits = isinstance(value, str) and value.isdecimal() and len(value) < 20
            whole = digits or (isinstance(value, float) and value.is_integer())
            return tokens({key: int(value) if whole else value}, key)
    return 0


def dollars(attributes: Json, key: str) -> Decimal:
    value = attributes[key]
    if isinstance(value, int | float | str):
        with suppress(ArithmeticError):
            if 0 <= (amount := Decimal(str(value))) <= MAX_COST:
                return round(amount, 10).normalize()
    raise ValueError(f"{key} is not a number from 0 to {MAX_COST:,}")


def tier(attributes: Json, key: str) -> str | None:
    """None for service at the ordinary price."""
    found = name(attributes, key)
    return None if found is None or found.casefold() in _ORDINARY_TIERS else found


def optional(attributes: Json, read: Callable[[Json, str], Value], *keys: str) -> Value | None:
    """The first of these that is present, for a detail that must not cost its call the count.

    Zero means unknown. So does a value that cannot be read, and the sender is told of that.
    """
    for key in keys:
        if key in attributes:
            try:
                return read(attributes, key) or None
            except ValueError as error:
                attributes[IGNORED] = f"{error}, and was ignored"
    return None


def has_failed(attributes: Json) -> bool:
    return str(attributes.get("success")).casefold() == "false"
