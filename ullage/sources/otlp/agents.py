"""What Claude Code, Codex and Gemini CLI export of calls and compactions, each in its own words."""

import re
from dataclasses import replace

from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources import codex
from ullage.sources.claude_code import fields as claude_code
from ullage.sources.otlp.attributes import (
    NAMES,
    SCOPE,
    SHARED_SESSION,
    count,
    dollars,
    has_failed,
    name,
    optional,
    tier,
)
from ullage.sources.otlp.calls import Call, Compaction
from ullage.sources.otlp.records import Record
from ullage.wire import LONG_CONTEXT

SERVICES = re.compile(r"claude-code|gemini-cli|codex(_\w+|-tui|-app-server)?")
"""Their spans repeat their log events without sharing an id, so the general rules skip them."""
COMPACTIONS = ("claude_code.compaction", "gemini_cli.chat_compression")
GEMINI = "gemini-cli"
LONG_WINDOW = 1_000_000

_LONG_ONLY_ON_REQUEST = re.compile(r"claude-(sonnet|opus)-4(-[0-6])?(-\d{8})?")
_GEMINI_SUBAGENT_PROMPT = re.compile(r"(.*[^#])#\d+(-verify)?")
"""Its id and its turn. The main conversation's prompts have eight of the signs."""


def is_theirs(record: Record) -> bool:
    given = record.attributes
    return given.get(SCOPE) == GEMINI or bool(SERVICES.fullmatch(str(given.get("service.name"))))


def event_name(record: Record) -> str:
    """With the `claude_code.` that its `event.name` leaves out."""
    given = record.attributes
    event = str(given.get("event.name") or record.name)
    is_claude = event in ("api_request", "compaction") and (
        record.name.startswith("claude_code.")
        or "cache_creation_tokens" in given
        or given.get("service.name") == "claude-code"
        or str(given.get(SCOPE)).startswith("com.anthropic.claude_code")
    )
    return f"claude_code.{event}" if is_claude else event


def call_in(record: Record) -> Call | None:
    """Raises `ValueError` for a request's record that cannot be read."""
    given = record.attributes
    match event_name(record):
        case "claude_code.api_request" | "claude_code.llm_request":
            return _claude_code(record, given)
        case "codex.sse_event" if given.get("event.kind") == "response.completed":
            return _codex(record, given)
        case "gemini_cli.api_response":
            return _gemini(record, given)
    return None


def compaction_in(record: Record, summary: Record | None) -> Compaction | None:
    """`summary` is the session's latest record for which `writes_summary` holds."""
    given = record.attributes
    match event_name(record):
        case "claude_code.compaction" if not has_failed(given):
            found = _compaction(record, claude_code.AGENT, "pre_tokens", "post_tokens")
            found.automatic = {"auto": True, "manual": False}.get(str(given.get("trigger")))
            found.session, found.parent = _claude_code_owner(given, found.session)
            found.may_understate = True
            return found
        case "gemini_cli.chat_compression":
            found = _compaction(record, GEMINI, "tokens_before", "tokens_after")
            if found.before and found.after and found.after >= found.before:
                return None  # Gemini CLI discards a summary that saves nothing.
            # The event says neither whose context it was nor who asked.
            if summary and (prompt := optional(summary.attributes, name, "prompt_id")):
                found.automatic = not prompt.startswith("compress-")
                found.session, found.parent = _gemini_owner(summary.attributes, found.session)
            return found
    return None


def writes_summary(record: Record) -> bool:
    return record.attributes.get("role") == "utility_compressor"


def session_of(record: Record) -> str | None:
    return name(record.attributes, *NAMES["session"], SHARED_SESSION)


def _claude_code(record: Record, given: Json) -> Call | None:
    read, written = count(given, "cache_read_tokens"), count(given, "cache_creation_tokens")
    counts = [
        count(given, "input_tokens") + read + written,
        count(given, "output_tokens"),
        read,
        written,
        0,
    ]
    # Its `gen_ai.response.id` is the HTTP request's, which transcripts also give.
    key = name(given, "request_id", "gen_ai.response.id")
    if (record.span and not key) or not (call := _call(record, claude_code.AGENT, counts, key)):
        return None
    call.provider = claude_code.provider_of(call.model or "")
    call.session, call.parent = _claude_code_owner(given, call.session)
    asker = name(given, "query_source") or "sdk"
    call.context = asker == "sdk" or asker.startswith("repl_main_thread")
    if call.parent:
        call.context |= asker.startswith("agent:") or asker == given.get("agent.name")

    for_an_hour = optional(given, count, "cache_creation_1h_tokens")
    call.cache_write_1h = for_an_hour and min(for_an_hour, written)
    call.tier = optional(given, tier, "speed")
    call.cost = optional(given, dollars, "cost_usd")
    if not call.cost and (micros := optional(given, dollars, "cost_usd_micros")):
        call.cost = round(micros / 1_000_000, 10).normalize()
    call.window = optional(given, count, "context_window_size")
    _name_as_in_transcripts(call)
    return call


def _claude_code_owner(given: Json, session: str) -> tuple[str, str | None]:
    """A session and its parent."""
    if subagent := name(given, "agent_id"):
        return subagent, name(given, "parent_agent_id") or session
    return session, None


def _name_as_in_transcripts(call: Call) -> None:
    """There a session's model has the `[1m]` that was asked for, and a request's does not."""
    call.asked_model = asked = call.model
    if asked:
        call.model = asked.removesuffix(LONG_CONTEXT) or asked
        if (call.window or 0) >= LONG_WINDOW and _LONG_ONLY_ON_REQUEST.fullmatch(asked):
            call.asked_model = asked + LONG_CONTEXT


def _codex(record: Record, given: Json) -> Call | None:
    parts = ("input", "output", "cached", "cache_write", "reasoning")
    call = _call(record, codex.AGENT, [count(given, f"{part}_token_count") for part in parts])
    return call and replace(
        call, provider=name(given, "provider_name"), tier=optional(given, tier, "service_tier")
    )


def _gemini(record: Record, given: Json) -> Call | None:
    parts = ("input", "tool", "output", "thoughts", "cached_content")
    asked, tools, said, thought, read = (count(given, f"{part}_token_count") for part in parts)
    if not (call := _call(record, GEMINI, [asked + tools, said + thought, read, 0, thought])):
        return None
    call.provider = "google"
    call.session, call.parent = _gemini_owner(given, call.session)
    call.context = given.get("role") in (None, "subagent" if call.parent else "main")
    return call


def _gemini_owner(given: Json, session: str) -> tuple[str, str | None]:
    """A session and its parent."""
    prompt = optional(given, name, "prompt_id")
    found = _GEMINI_SUBAGENT_PROMPT.fullmatch(prompt) if prompt else None
    if found and found[1] != session and given.get("role") != "main":
        return found[1], session
    return session, None


def _call(record: Record, agent: str, counts: list[int], key: str | None = None) -> Call | None:
    if not any(counts):
        return None
    given, session = record.attributes, _required_session(record)
    # With no id, a retried record is known by being the same in every way.
    key = key or f"otel-{digest(session, _when(record), given.get('prompt_id'), counts)}"
    model = name(given, "model", *NAMES["asked_model"])
    return replace(Call.of(record, key, counts), session=session, agent=agent, model=model)


def _compaction(record: Record, agent: str, before: str, after: str) -> Compaction:
    given, session = record.attributes, _required_session(record)
    return Compaction(
        key=f"otel-{digest(session, _when(record))}",
        at=record.at,
        source=name(given, "host.name"),
        session=session,
        parent=None,
        agent=agent,
        project=name(given, "ullage.project"),
        before=optional(given, count, before),
        after=optional(given, count, after),
    )


def _required_session(record: Record) -> str:
    if (session := session_of(record)) is None:
        raise ValueError("it names no session")
    return session


def _when(record: Record) -> tuple[object, object]:
    given = record.attributes
    return given.get("event.timestamp") or record.nanoseconds, given.get("event.sequence")
