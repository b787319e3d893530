"""Keeps each session told of its model's limit, from a thread of its own.

An answer is sent even if its session has moved on. It says when it was asked for, so the server
drops it and lists it, as it does with a late answer of its own.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from ullage.client.probe_record import ProbeRecord
from ullage.client.upstreams import Upstream
from ullage.json_fields import Json
from ullage.probes.answers import Answers

IN_USE_SECONDS = 600.0
"""A probe that fails is tried again for this long after the session's last use."""
MAX_SESSIONS = 10_000


class Selection(NamedTuple):
    upstream: Upstream
    provider: str | None
    model: str


@dataclass(slots=True, eq=False)
class _Question:
    """Lasts until its session switches or closes."""

    session: str
    selection: Selection
    selected_at: float
    asked_at: float = 0
    used_at: float = 0
    awaited: Future[ProbeRecord] | None = None
    told: ProbeRecord | None = None
    heard: ProbeRecord | None = None
    is_over: bool = False


class Prober:
    def __init__(self, send: Callable[[Json], None], answers: Answers | None = None) -> None:
        self._send, self._answers = send, answers or Answers()
        self._changed = threading.Condition()
        self._current: dict[str, _Question] = {}
        self._open: set[_Question] = set()
        """Those that have yet to hear an answer from after their last use."""
        self._is_running = False

    def select(self, session: str, selection: Selection | None, *, used: bool = False) -> None:
        """None for a session that has closed, or whose server is unknown. Never blocks."""
        with self._changed:
            question = self._current.pop(session, None)
            if question and question.selection != selection:
                question.is_over, question = True, None
            if selection is None:
                return
            is_new, question = not question, question or _Question(session, selection, time.time())
            self._current[session] = question
            if len(self._current) > MAX_SESSIONS:
                self._current.pop(next(iter(self._current))).is_over = True
            if used:
                question.used_at = time.time()
            if is_new:
                self._ask(question)
            if is_new or used:
                self._open.add(question)
                self._wake()

    def settle(self, timeout: float) -> bool:
        """Waits for the probes in flight, and sends their answers."""
        with self._changed:
            return self._changed.wait_for(lambda: not any(q.awaited for q in self._open), timeout)

    def stop(self) -> None:
        """Nothing more is asked for the sessions so far."""
        with self._changed:
            self._current.clear()
            self._open.clear()
            self._changed.notify_all()

    def _wake(self, *_: object) -> None:
        with self._changed:
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="ullage-prober", daemon=True).start()
            self._changed.notify_all()

    def _run(self) -> None:
        with self._changed:
            while due := [at for question in list(self._open) if (at := self._step(question))]:
                self._changed.notify_all()
                self._changed.wait(max(min(due) - time.time(), 0.01))
            self._is_running = False
            self._changed.notify_all()

    def _ask(self, question: _Question) -> None:
        upstream, _, model = question.selection
        question.asked_at = time.time()
        question.awaited = self._answers.ask(upstream, model, question.used_at)
        if not question.awaited.done():
            question.awaited.add_done_callback(self._wake)

    def _step(self, question: _Question) -> float | None:
        """Returns when to look at it again."""
        now, heard = time.time(), question.heard
        is_due = heard is None or not heard.is_fresh(now, question.used_at)
        if is_due and not (question.awaited or question.is_over):
            self._ask(question)
        if question.awaited and not question.awaited.done():
            return now + IN_USE_SECONDS
        if question.awaited:
            heard = question.heard = question.awaited.result()
            question.awaited = None
            self._tell(question, heard)
        is_in_use = now < max(question.used_at, question.selected_at) + IN_USE_SECONDS
        is_settled = heard and not heard.failures and heard.began_at >= question.used_at
        if heard and is_in_use and not (is_settled or question.is_over):
            return heard.due_at(question.used_at)
        self._open.discard(question)
        return None

    def _tell(self, question: _Question, record: ProbeRecord) -> None:
        if not record.is_news_after(question.told):
            return
        question.told, (upstream, provider, model) = record, question.selection
        self._send(record.event(upstream, question.session, provider, model, question.asked_at))
