"""What Claude Code, Codex and Gemini CLI export for each request, each in its own words."""

import re
from dataclasses import replace

from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources import codex
from ullage.sources.claude_code import transcript as claude_code
from ullage.sources.otlp.attributes import NAMES, SHARED_SESSION, count, name
from ullage.sources.otlp.calls import Call
from ullage.sources.otlp.records import Record

SERVICES = re.compile(r"claude-code|gemini-cli|codex(_\w+|-tui|-app-server)?")
"""Their spans repeat their log events without sharing an id, so the general rules skip them."""


def call_in(record: Record) -> Call | None:
    """Raises `ValueError` for a request's record that cannot be read."""
    given = record.attributes
    event = given.get("event.name") or record.name
    is_claude = (
        record.name.startswith("claude_code.")
        or "cache_creation_tokens" in given
        or given.get("service.name") == "claude-code"
    )
    if event in ("claude_code.api_request", "claude_code.llm_request") or (
        event == "api_request" and is_claude
    ):
        return _claude_code(record, given)
    if event == "codex.sse_event" and given.get("event.kind") == "response.completed":
        return _codex(record, given)
    if event == "gemini_cli.api_response":
        return _gemini(record, given)
    return None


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
    if subagent := name(given, "agent_id"):
        return replace(
            call, session=subagent, parent=name(given, "parent_agent_id") or call.session
        )
    asker = name(given, "query_source") or "sdk"
    call.context = asker == "sdk" or asker.startswith("repl_main_thread")
    return call


def _codex(record: Record, given: Json) -> Call | None:
    parts = ("input", "output", "cached", "cache_write", "reasoning")
    call = _call(record, codex.AGENT, [count(given, f"{part}_token_count") for part in parts])
    return call and replace(call, provider=name(given, "provider_name"))


def _gemini(record: Record, given: Json) -> Call | None:
    parts = ("input", "tool", "output", "thoughts", "cached_content")
    asked, tools, said, thought, read = (count(given, f"{part}_token_count") for part in parts)
    call = _call(record, "gemini-cli", [asked + tools, said + thought, read, 0, thought])
    return call and replace(call, provider="google", context=given.get("role") in (None, "main"))


def _call(record: Record, agent: str, counts: list[int], key: str | None = None) -> Call | None:
    if not any(counts):
        return None
    given = record.attributes
    if (session := name(given, *NAMES["session"], SHARED_SESSION)) is None:
        raise ValueError("it names no session")
    # With no id, a retried record is known by being the same in every way.
    when = (given.get("event.timestamp") or record.nanoseconds, given.get("event.sequence"))
    key = key or f"otel-{digest(session, when, given.get('prompt_id'), counts)}"
    model = name(given, "model", *NAMES["asked_model"])
    return replace(Call.of(record, key, counts), session=session, agent=agent, model=model)
