"""Reports runs of the OpenAI Agents SDK: `ullage = instrument()`.

It is a tracing processor because run hooks never see the runs nested by `as_tool()`. It reads
each call's own span, and never reads or changes the context's usage counter.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agents import AgentsException, RunConfig, RunState, ToolApprovalItem, add_trace_processor
from agents.run_config import CallModelData, ModelInputData
from agents.tracing import Span, Trace, TracingProcessor, get_current_span, get_current_trace

from ullage.client.budget import BudgetCheck
from ullage.client.reporter import Reporter
from ullage.integrations.contents import Inputs, going_on, listed
from ullage.integrations.openai_parts import parts_of
from ullage.integrations.openai_pauses import watch_runs, when_run_ends
from ullage.json_fields import Json
from ullage.names import joined
from ullage.probes.reporter import ProbingReporter
from ullage.sources.refusals import overflow_in
from ullage.sources.saved_runs import openai_agents as saved

log = logging.getLogger("ullage")


class BudgetSpent(AgentsException):
    """Raised by the guard in place of a model call."""


@dataclass(slots=True)
class _Session:
    name: str
    parent: "_Session | None" = None
    project: str | None = None
    model: str | None = None
    failed: bool = False


@dataclass(frozen=True, slots=True)
class _Place:
    """Where an open span stands."""

    session: _Session
    run: str | None = None
    """The span that began the run that this one is part of."""


def instrument(
    reporter: Reporter | None = None, *, provider: str | None = None, metadata: bool = False
) -> "UllageProcessor":
    """Report every run in this process. With `metadata`, a trace's metadata is sent too."""
    processor = UllageProcessor(reporter, provider=provider, metadata=metadata)
    add_trace_processor(processor)
    return processor


class UllageProcessor(TracingProcessor):
    def __init__(
        self,
        reporter: Reporter | None = None,
        *,
        provider: str | None = None,
        metadata: bool = False,
    ) -> None:
        self.reporter = reporter or ProbingReporter()
        self._provider = provider
        self._sends_metadata = metadata
        self._budget = BudgetCheck(self.reporter)
        self._places: dict[str, _Place] = {}
        self._inputs = Inputs()
        watch_runs()

    def resume(
        self,
        state: RunState[Any, Any],
        *,
        fork: str | None = None,
        run_config: RunConfig | None = None,
    ) -> RunConfig:
        """The config with which to run `state`: as the same session, or as a fork of this name.

        Whatever the state holds that the ledger lacks is restored first.
        """
        config = run_config or RunConfig()
        try:
            # The application's context is of no interest, and may not be serialisable.
            run = saved.RunState.model_validate(state.to_json(context_serializer=lambda _: {}))
            origin = run.traced_session() or run.checkpoint_name()
            for event in run.events(origin):
                self.reporter.send(event)
            if fork:
                last = next((call["request"] for call in reversed(run.calls())), None)
                self.reporter.open(joined(fork), forked_from=origin, forked_after=last)
        except Exception as error:
            log.warning("cannot read the run state (%r), so it is resumed as it is", error)
            return config
        if get_current_trace():
            log.warning("a run resumed inside another trace is reported under that trace's session")
        kept = config.trace_metadata or (run.trace.metadata if run.trace else None) or {}
        return replace(config, trace_metadata={**kept, saved.SESSION_KEY: fork or origin})

    async def guard(self, call: CallModelData[Any]) -> ModelInputData:
        """For `RunConfig(call_model_input_filter=…)`, which nested runs inherit."""
        span = get_current_span()
        place = self._places.get(span.span_id) if span else None
        if place and (reason := await self._budget.reason_to_stop(place.session.name)):
            raise BudgetSpent(reason)
        return call.model_data

    def on_span_start(self, span: Span[Any]) -> None:
        place = self._places.get(span.parent_id or "") or _Place(_session_of(span))
        kind, session = span.span_data.type, place.session
        if kind in ("function", "guardrail"):
            # Any run below it is a subagent, with a context of its own.
            place = _Place(_Session(joined(session.name, span.span_id), session, session.project))
        elif kind in ("task", "agent") and place.run is None:
            place = _Place(session, run=span.span_id)
            self._begin(session, span)
        if kind == "agent":
            self.reporter.open(session.name, agent=span.span_data.name)
        self._places[span.span_id] = place

    def on_function_tool_call_id(self, span: Span[Any], call_id: str) -> None:
        """Unlike the span's id, the call's is the same when a paused nested run is resumed."""
        place = self._places.get(span.span_id)
        if place and place.session.parent:
            place.session.name = joined(place.session.parent.name, call_id)

    def on_span_end(self, span: Span[Any]) -> None:
        place = self._places.pop(span.span_id, None)
        if place is None:
            return
        kind, session = span.span_data.type, place.session
        # Turn and task spans carry usage too, but it is the sum of these.
        if kind in ("response", "generation"):
            if place.run is None:
                self._open(session)
            self._report_call(session, span)
            if span.error and (figures := overflow_in(span.error)) is not None:
                self._report_refusal(session, span, figures)
            session.failed = span.error is not None  # Until a retry succeeds.
        elif kind in ("task", "agent", "turn") and span.error:
            session.failed = True
        if place.run == span.span_id:
            when_run_ends(partial(self._end, session))

    def on_trace_start(self, trace: Trace) -> None:
        """It does not fire for a run resumed in the same process, so spans do the work."""

    def on_trace_end(self, trace: Trace) -> None:
        pass

    def force_flush(self) -> None:
        self.reporter.flush()

    def shutdown(self) -> None:
        """The reporter delivers or spools the rest as the process exits."""

    def _open(self, session: _Session) -> None:
        parent = session.parent.name if session.parent else None
        self.reporter.open(
            session.name, provider=self._provider, project=session.project, parent=parent
        )

    def _begin(self, session: _Session, span: Span[Any]) -> None:
        session.failed = False
        self._open(session)
        labels = {k: v for k, v in (span.trace_metadata or {}).items() if k != saved.SESSION_KEY}
        if self._sends_metadata and labels and not session.parent:
            self.reporter.configure(session.name, metadata=labels)
        self.reporter.state(session.name, "working")

    def _end(self, session: _Session, awaited: Sequence[ToolApprovalItem]) -> None:
        if not awaited or session.failed:
            self.reporter.state(session.name, "idle", "failed" if session.failed else "completed")
        elif session.parent:  # The outer run pauses too, and is the one that a person answers.
            self.reporter.state(session.name, "idle")
        else:
            tool = awaited[0].name
            self.reporter.state(
                session.name, "waiting", reason="permission", tool=tool, lasting=True
            )
        if session.parent:
            self.reporter.close(session.name)

    def _report_refusal(self, session: _Session, span: Span[Any], figures: Json) -> None:
        if (model := getattr(span.span_data, "model", None)) and model != session.model:
            session.model = model
            self.reporter.configure(session.name, model=model)
        self.reporter.send({"type": "overflow", "session": session.name, **figures})

    def _report_call(self, session: _Session, span: Span[Any]) -> None:
        data = span.span_data
        response = getattr(data, "response", None)
        usage = data.usage or (response and response.usage and response.usage.model_dump())
        counts = saved.Usage.model_validate(usage or {}).counts()
        if not (counts["input"] or counts["output"]):
            return
        model = response.model if response else getattr(data, "model", None)
        if model and model != session.model:
            session.model = model
            self.reporter.configure(session.name, model=model)
        # Chat Completions spans have no response id, nor do any when sensitive data is hidden.
        known_id = data.export().get("response_id") if data.type == "response" else None
        identity = {"request": known_id or span.span_id, "provisional": not known_id}
        call = {"model": model, **identity, **counts, **self._change(session, data.input, response)}
        self.reporter.send({"type": "request", "session": session.name, **call})

    def _change(self, session: _Session, given: object, response: Any) -> Json:
        """A span has no input where the run hides sensitive data."""
        if not given:
            return {}
        repeated = {"instructions", "tools", "previous_response_id", "conversation"}
        try:
            asked = (
                response.model_dump(include=repeated, exclude_none=True, warnings=False)
                if response
                else {}
            )
            items = listed(parts_of(given, asked))
        except Exception:
            log.exception("cannot size a call's input, so only its counts are reported")
            return {}
        is_kept_by_openai = asked.get("previous_response_id") or asked.get("conversation")
        return going_on(items) if is_kept_by_openai else self._inputs.change(session.name, items)


def _session_of(span: Span[Any]) -> _Session:
    trace = get_current_trace()
    group_id = getattr(trace, "group_id", None)
    name = saved.session_of_trace(span.trace_id, group_id, span.trace_metadata)
    workflow = trace.name if trace and trace.name != RunConfig().workflow_name else None
    return _Session(name or span.trace_id, project=workflow)
