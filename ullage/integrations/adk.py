"""Reports runs of Google ADK: `App(..., plugins=[UllagePlugin()])`.

No totals, metadata or decisions are kept for an invocation here. They belong to the session on
the server, so a resumed run, on any runner, takes the same path as a new one.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from ullage.client.budget import BudgetCheck
from ullage.client.reporter import Reporter
from ullage.integrations.adk_compactions import CompactionWatch
from ullage.integrations.adk_parts import parts_of
from ullage.integrations.adk_pauses import awaited_in
from ullage.integrations.contents import Inputs, listed
from ullage.json_fields import Json
from ullage.names import joined
from ullage.probes.reporter import ProbingReporter
from ullage.sources.refusals import overflow_in
from ullage.sources.saved_runs import adk as saved

log = logging.getLogger("ullage")

BUDGET_SPENT = "BUDGET_SPENT"
MAX_TRACKED_RUNS = 10_000

Labeller = Callable[[InvocationContext, types.Content], Mapping[str, Any] | None]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _ToolCall(NamedTuple):
    adk_session: str
    session: str
    call_id: str


# `AgentTool` runs under a new random session, and only this leads back to its caller.
_tool_call: ContextVar[_ToolCall | None] = ContextVar("ullage_tool_call", default=None)


@dataclass(slots=True)
class _Run:
    model: str | None = None
    models: dict[str, str | None] = field(default_factory=dict)
    """What each agent last asked, since agents may run side by side."""
    inputs: dict[str, list[Json]] = field(default_factory=dict)
    """The items of each agent's call, until that is reported."""
    unanswered: set[str] = field(default_factory=set)
    """Agents whose call has not reached a model. Another callback may answer it from a cache."""
    failed: bool = False
    stopped: bool = False
    streaming: dict[str, Event] = field(default_factory=dict)
    """Each unfinished response's newest chunk with usage, since the last may carry none."""


def _harmless(
    callback: Callable[Arguments, Awaitable[Result | None]],
) -> Callable[Arguments, Any]:
    """An exception from a plugin would abort the run."""

    @wraps(callback)
    async def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result | None:
        try:
            return await callback(*args, **kwargs)
        except Exception:
            log.exception("%s failed, and the run goes on", callback.__name__)
            return None

    return guarded


class UllagePlugin(BasePlugin):
    """List it first: a plugin before it that returns a value hides that callback from it."""

    def __init__(
        self,
        reporter: Reporter | None = None,
        *,
        provider: str | None = None,
        metadata: Labeller | None = None,
        guard: bool = False,
    ) -> None:
        """`metadata` is called with each user message. `guard` ends a run whose budget is spent."""
        super().__init__(name="ullage")
        self.reporter = reporter or ProbingReporter()
        self._provider = provider
        self._labeller = metadata
        self._budget = BudgetCheck(self.reporter) if guard else None
        self._compactions = CompactionWatch(self.reporter)
        self._runs: dict[str, _Run] = {}
        self._inputs = Inputs()

    @_harmless
    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        name, parent = _identify(invocation_context.session)
        if self._labeller and not parent:
            self.reporter.configure(name, metadata=self._labeller(invocation_context, user_message))

    @_harmless
    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        session = invocation_context.session
        name, parent = _identify(session)
        # ADK calls nothing for a run that is cancelled, so its entry would stay for ever.
        if len(self._runs) >= MAX_TRACKED_RUNS:
            del self._runs[next(iter(self._runs))]
        self._runs[invocation_context.invocation_id] = _Run()
        self.reporter.open(
            name, agent="adk", provider=self._provider, project=session.app_name, parent=parent
        )
        self.reporter.state(name, "working")
        await self._mind_compactions(name, invocation_context)

    @_harmless
    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        name, _ = _identify(callback_context.session)
        run = self._runs.get(callback_context.invocation_id) or _Run()
        self._compactions.scan(name)
        if self._budget and (reason := await self._budget.reason_to_stop(name)):
            run.stopped = True
            callback_context.actions.escalate = True  # Or a LoopAgent would ask for ever.
            # With no text, which an agent that has an output schema would try to parse.
            return LlmResponse(error_code=BUDGET_SPENT, error_message=reason)
        run.models[callback_context.agent_name] = llm_request.model
        run.unanswered.add(callback_context.agent_name)
        if llm_request.model != run.model:
            run.model = llm_request.model
            self.reporter.configure(name, model=run.model)
        run.inputs[callback_context.agent_name] = listed(
            parts_of(llm_request, callback_context.session)
        )
        return None

    @_harmless
    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        if run := self._runs.get(callback_context.invocation_id):
            run.unanswered.discard(callback_context.agent_name)

    @_harmless
    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        if (figures := overflow_in(str(error))) is not None:
            name, _ = _identify(callback_context.session)
            refused = {"type": "overflow", "session": name, "model": llm_request.model}
            self.reporter.send(refused | figures)

    @_harmless
    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        name, _ = _identify(tool_context.session)
        call_id = tool_context.function_call_id or tool.name
        _tool_call.set(_ToolCall(tool_context.session.id, name, call_id))

    @_harmless
    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        run = self._runs.get(invocation_context.invocation_id) or _Run()
        if event.partial:
            if event.usage_metadata:
                run.streaming[event.id] = event
            return
        chunk = run.streaming.pop(event.id, None)
        if event.author not in run.unanswered:
            counted = event if event.usage_metadata else chunk or event
            self._report(invocation_context.session, run, counted)
        if event.error_code or event.usage_metadata:
            run.failed = bool(event.error_code)

    @_harmless
    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        await self._end(invocation_context, failed=False)

    @_harmless
    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        await self._end(invocation_context, failed=True)

    @_harmless
    async def close(self) -> None:
        self._compactions.scan()

    def _report(self, session: Session, run: _Run, event: Event) -> None:
        read = saved.Event.model_validate(event)
        read.model_version = read.model_version or run.models.get(event.author)
        name, _ = _identify(session)
        for translated in read.translate(name):
            if translated.get("context") and (items := run.inputs.pop(event.author, None)):
                translated.update(self._inputs.change(name, items))
            self.reporter.send(translated)

    async def _mind_compactions(self, name: str, context: InvocationContext) -> None:
        """The summariser is a model call that passes no callback, before a turn or after a run."""
        if not context.events_compaction_config:
            return
        self._compactions.follow(name, context.session)
        if self._budget and await self._budget.reason_to_stop(name):
            context.events_compaction_config = None

    async def _end(self, context: InvocationContext, *, failed: bool) -> None:
        run = self._runs.pop(context.invocation_id, None) or _Run()
        name, parent = _identify(context.session)
        for chunk in run.streaming.values():
            self._report(context.session, run, chunk)
        if run.stopped:
            self.reporter.state(name, "idle", "cancelled")
        elif failed or run.failed:
            self.reporter.state(name, "idle", "failed")
        elif not parent and (wait := awaited_in(context.session)):
            self.reporter.state(name, "waiting", reason=wait.reason, tool=wait.tool, lasting=True)
        else:
            self.reporter.state(name, "idle", "completed")
        await self._mind_compactions(name, context)
        if parent:
            self.reporter.close(name)


def _identify(session: Session) -> tuple[str, str | None]:
    """The session's id in Ullage and, for a run nested in a tool call, its parent's."""
    call = _tool_call.get()
    if call is None:
        return saved.session_name(session.app_name, session.user_id, session.id), None
    if call.adk_session == session.id:
        return call.session, None
    return joined(call.session, call.call_id), call.session
