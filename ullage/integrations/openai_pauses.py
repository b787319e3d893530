"""Telling a run of the OpenAI Agents SDK that paused for approval from one that finished.

Their spans look alike and only the result differs, so the SDK's runner is wrapped. The wrapper
passes everything through unchanged.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

from agents import RunResult, RunResultStreaming, ToolApprovalItem
from agents.run import AgentRunner, get_default_agent_runner, set_default_agent_runner

log = logging.getLogger("ullage")

Listener = Callable[[Sequence[ToolApprovalItem]], None]


@dataclass(slots=True)
class _Run:
    result: RunResult | RunResultStreaming | None = None
    has_returned: bool = False
    listeners: list[Listener] = field(default_factory=list)

    def tell(self) -> None:
        while self.has_returned and self.listeners:
            try:
                self.listeners.pop()(self.result.interruptions if self.result else ())
            except Exception:
                log.exception("cannot report the end of a run")


_current: ContextVar[_Run | None] = ContextVar("ullage_run", default=None)


def watch_runs() -> None:
    if not isinstance(runner := get_default_agent_runner(), _WatchedRunner):
        set_default_agent_runner(cast("AgentRunner", _WatchedRunner(runner)))


def when_run_ends(listener: Listener) -> None:
    """From the end of a run's span. `listener` gets the approvals that the run awaits."""
    run = _current.get() or _Run(has_returned=True)
    run.listeners.append(listener)
    run.tell()


@contextmanager
def _watching() -> Iterator[_Run]:
    token = _current.set(run := _Run())
    try:
        yield run
    finally:
        run.has_returned = True
        run.tell()
        with suppress(ValueError):  # An abandoned coroutine is closed from another context.
            _current.reset(token)


class _WatchedRunner:
    def __init__(self, inner: AgentRunner) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    async def run(self, *arguments: Any, **options: Any) -> RunResult:
        with _watching() as run:
            run.result = result = await self._inner.run(*arguments, **options)
        return result

    def run_sync(self, *arguments: Any, **options: Any) -> RunResult:
        with _watching() as run:
            run.result = result = self._inner.run_sync(*arguments, **options)
        return result

    def run_streamed(self, *arguments: Any, **options: Any) -> RunResultStreaming:
        """It returns at once, and its result is filled in before its span ends."""
        with _watching() as run:
            run.result = result = self._inner.run_streamed(*arguments, **options)
        return result
