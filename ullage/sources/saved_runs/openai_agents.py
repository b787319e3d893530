"""Run states saved by the OpenAI Agents SDK, in Python's spelling or in JavaScript's."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AliasChoices, AliasGenerator, BaseModel, BeforeValidator, ConfigDict
from pydantic.alias_generators import to_camel

from ullage.json_fields import Json as Json
from ullage.names import joined
from ullage.sources.saved_runs.counts import Count, Whole

SESSION_KEY = "ullage_session"
"""In a trace's metadata, names its session."""
_EARLIEST_REAL_TIME = datetime(2020, 1, 1, tzinfo=UTC).timestamp()


class _Saved(BaseModel):
    model_config = ConfigDict(
        protected_namespaces=(),
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(name, to_camel(name))
        ),
    )


class _Detail(_Saved):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None


def _listed(details: object) -> object:
    """A total's details are a list to be added up, and an entry's are one object."""
    if details is None:
        return []
    return details if isinstance(details, list) else [details]


_Details = Annotated[list[_Detail], BeforeValidator(_listed)]


class _Size(_Saved):
    input_tokens: Whole = 0
    output_tokens: Whole = 0
    input_tokens_details: _Details = []
    output_tokens_details: _Details = []

    def counts(self) -> Json:
        return {
            "input": self.input_tokens,
            "output": self.output_tokens,
            "cache_read": sum(part.cached_tokens or 0 for part in self.input_tokens_details),
            "cache_write": sum(part.cache_write_tokens or 0 for part in self.input_tokens_details),
            "reasoning": sum(part.reasoning_tokens or 0 for part in self.output_tokens_details),
        }


class Usage(_Size):
    requests: Whole = 0
    request_usage_entries: list[_Size] | None = None


class _Response(_Saved):
    usage: Usage
    response_id: str | None = None
    request_id: str | None = None
    output: list[Json] = []
    provider_data: Json | None = None

    def call(self, earlier: str) -> Json:
        extras = [item.get("provider_data") for item in self.output] + [self.provider_data]
        known = {k: v for extra in extras if isinstance(extra, dict) for k, v in extra.items()}
        # Chat Completions keeps the id on the output items. With none at all, the run's content
        # up to here is the same in every checkpoint that holds this response.
        content = json.dumps([earlier, self.output, self.usage.counts()], sort_keys=True)
        digest = f"saved-{hashlib.sha256(content.encode()).hexdigest()[:32]}"
        key = self.response_id or known.get("response_id") or self.request_id or digest
        call = {"request": key, "http_request": self.request_id, "model": known.get("model")}
        made = known.get("created_at")
        if isinstance(made, int | float) and _EARLIEST_REAL_TIME < made < 2**32:
            call["at"] = datetime.fromtimestamp(made, UTC).isoformat()
        return call | self.usage.counts()


class _Context(_Saved):
    usage: Usage


class _Named(_Saved):
    name: str


class _Trace(_Saved):
    id: str | None = None
    group_id: str | None = None
    metadata: Json | None = None


class _ToolRun(_Saved):
    tool_call: Json = {}
    agent_run_state: "RunState | None" = None


class _Processed(_Saved):
    functions: list[_ToolRun] = []


class RunState(_Saved):
    context: _Context
    model_responses: list[_Response]
    current_agent: _Named | None = None
    original_input: Any = None
    trace: _Trace | None = None
    last_processed_response: _Processed | None = None
    pending_agent_tool_runs: dict[str, str] = {}

    def calls(self) -> list[Json]:
        calls: list[Json] = []
        for response in self.model_responses:
            calls.append(response.call(calls[-1]["request"] if calls else str(self.original_input)))
        return calls

    def traced_session(self) -> str | None:
        """The session that the tracing processor reports this run under."""
        trace = self.trace or _Trace()
        return session_of_trace(trace.id, trace.group_id, trace.metadata)

    def checkpoint_name(self) -> str:
        """Sibling checkpoints share their trace, so only its last request tells one apart."""
        return joined("run", self.calls()[-1]["request"])

    def events(self, session: str, parent: str | None = None) -> Iterator[Json]:
        agent = self.current_agent.name if self.current_agent else None
        yield {"type": "open", "session": session, "agent": agent, "parent": parent}
        if calls := self.calls():
            saved: Json = {"type": "aggregate", "session": session, "requests": calls}
            # A paused nested run holds its parent's counter, which must not be claimed twice.
            if parent is None:
                usage = self.context.usage
                saved["totals"] = {"requests": usage.requests, **usage.counts()}
                saved["entries"] = [entry.counts() for entry in usage.request_usage_entries or []]
            yield saved
        for call_id, nested in self._paused_runs():
            yield from nested.events(joined(session, call_id), parent=session)

    def _paused_runs(self) -> Iterator[tuple[str, "RunState"]]:
        for run in (self.last_processed_response or _Processed()).functions:
            if run.agent_run_state:
                yield str(run.tool_call.get("call_id")), run.agent_run_state
        for key, text in self.pending_agent_tool_runs.items():
            yield key.rpartition(":")[2], RunState.model_validate_json(text)


def session_of_trace(
    trace_id: str | None, group_id: str | None, metadata: Json | None
) -> str | None:
    name = (metadata or {}).get(SESSION_KEY) or group_id or trace_id
    return joined(str(name)) if name else None


def recognises(document: Json) -> bool:
    return "$schemaVersion" in document and not {"model_responses", "modelResponses"}.isdisjoint(
        document
    )


def translate(document: Json) -> list[Json]:
    state = RunState.model_validate(document)
    return list(state.events(state.checkpoint_name())) if state.model_responses else []
