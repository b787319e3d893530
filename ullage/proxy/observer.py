"""Turns calls into events, in order and on a thread of its own, so that the relay never waits."""

import logging
import queue
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from ullage.client.probe_record import ProbeRecord, stamp
from ullage.client.upstreams import Upstream
from ullage.json_fields import Json, name
from ullage.probes import registry
from ullage.proxy import agents, cuts
from ullage.proxy.call import DAMAGED, Call, decoder
from ullage.proxy.conversations import Outline
from ullage.proxy.prompts import Prompt
from ullage.proxy.request_ids import RequestIds
from ullage.proxy.sessions import Session, Sessions
from ullage.proxy.windows import OLLAMA, OWN_WINDOW, Windows
from ullage.sources.refusals import overflow_in

log = logging.getLogger("ullage")

DEFAULT_PROVIDER = "local"
HEAD_START_SECONDS = 0.05
"""A call's first bytes pass before any work is done on it, and a tap has noted its session."""
PATIENCE_SECONDS = 0.3
"""How long a call's counts wait for its verdict. A later one follows them."""
SMALL_WINDOW = 512
"""A prompt that fits even this is not worth counting."""
MAX_WAITING_BYTES = 256 * 1024 * 1024

_NUM_CTX = re.compile(rb'"num_ctx"\s*:\s*(\d{1,9})')


@dataclass(slots=True, eq=False)
class _Placed:
    call: Call
    prompt: Prompt
    session: Session
    is_aside: bool
    extends: bool
    """It is the conversation's last call with more messages."""
    model: str | None
    is_counted: bool = False


class Observer:
    def __init__(
        self, send: Callable[[Json], None], upstream: Upstream, provider: str | None = None
    ) -> None:
        self._send, self._upstream, self._provider = send, upstream, provider
        self._sessions, self._windows = Sessions(), Windows(upstream)
        self._placed: dict[Call, _Placed] = {}
        self._ids = RequestIds()
        self._awaited: set[Future[Any]] = set()
        self._has_hinted = False
        self._bytes_given = self._bytes_taken = 0
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="ullage-observer", daemon=True).start()

    def begin(self, call: Call) -> None:
        """Once its whole body has passed."""
        if "/api/" in call.path and (chosen := _NUM_CTX.search(call.body)):
            self._windows.note_chosen(int(chosen[1]), call)
        if self._bytes_given - self._bytes_taken > MAX_WAITING_BYTES:
            log.warning("a call is not reported: they come faster than they can be read")
            return
        self._bytes_given += len(call.body)
        self._jobs.put(partial(self._begin, call))

    def end(self, call: Call) -> None:
        # Dated after the agent's own record of it, a call could fall in the next turn.
        call.ended_at = (not call.was_abandoned and call.answered_at) or time.time()
        self._jobs.put(partial(self._end, call))

    def finish(self, timeout: float) -> None:
        """Reports what is left, and closes the sessions that no later proxy could find again."""
        done = threading.Event()

        def after_late_answers() -> None:
            wait(self._awaited, timeout / 2)
            self._jobs.put(partial(self._close_idle, float("inf")))
            self._jobs.put(done.set)

        self._jobs.put(after_late_answers)
        done.wait(timeout)

    def _run(self) -> None:
        while True:
            try:
                self._jobs.get()()
            except Exception as error:  # Its words could quote a prompt.
                log.warning("could not follow a call (%s)", type(error).__name__)

    def _begin(self, call: Call) -> None:
        time.sleep(
            min(max(call.began_at + HEAD_START_SECONDS - time.time(), 0), HEAD_START_SECONDS)
        )
        body, call.body = call.body, b""
        self._bytes_taken += len(body)
        try:
            prompt = Prompt.of(call.path, decoder(call.headers)(body))
        except (ValueError, RecursionError, *DAMAGED):
            return  # The server will refuse it.
        if not prompt.messages:
            return  # It only loads or unloads the model.
        session, is_aside = self._sessions.place(call, outline := Outline(prompt))
        extends = session.conversation.is_extended_by(outline)
        self._placed[call] = _Placed(call, prompt, session, is_aside, extends, prompt.model)
        self._name(session, call, None if is_aside else prompt.model)
        if not is_aside:
            session.conversation.take(outline)
            session.calls += 1
            if session.is_made_up and session.calls == 1:
                self._emit("state", session, call.began_at, state="working")
        self._close_idle(call.began_at)

    def _name(self, session: Session, call: Call, model: str | None) -> None:
        """An agent's other senders know its names better, so these yield to them."""
        if session.is_open and model in (None, session.model):
            return
        names: Json = {"model": model, "secondhand": not session.is_made_up}
        if session.is_open:
            self._emit("configure", session, call.began_at, **names)
        else:
            names |= {
                "agent": agents.agent_in(call.headers),
                "provider": self._provider_of(session),
            }
            links = {"parent": session.named.parent, "restore": False}
            self._emit("open", session, call.began_at, **names, **links)
        session.is_open, session.model, session.told = True, model or session.model, None
        session.measured = None

    def _end(self, call: Call) -> None:
        if (placed := self._placed.pop(call, None)) is None:
            return
        session, reply = placed.session, call.reply
        placed.model = placed.model or name(reply.model)
        session.used_at = call.ended_at
        if not placed.is_aside:
            self._name(session, call, None if session.model else placed.model)
            session.conversation.reply, session.conversation.reply_id = reply.digest, reply.handle
            session.calls -= 1
        call.headers = {}  # They hold the client's key.
        if reply.overflow is not None and reply.overflow in map(overflow_in, placed.prompt.texts):
            reply.overflow = None  # Some other error has quoted the prompt.
        if not placed.model or (placed.is_aside and placed.model != session.model):
            self._count(placed, None)
        elif reply.overflow is not None:
            self._evidence("overflow", placed, reply.overflow)
            self._probe(placed)
        elif call.status == 200:
            self._probe(placed)
        else:
            self._count(placed, None)

    def _probe(self, placed: _Placed) -> None:
        answer = self._windows.ask(placed.model or "", placed.call, placed.prompt.num_ctx)
        self._when_done(answer, placed, partial(self._take_answer, placed, answer))

    def _when_done(self, future: Future[Any], placed: _Placed, job: Callable[[], None]) -> None:
        if future not in self._awaited:
            wait([future], PATIENCE_SECONDS)
        self._awaited = {one for one in self._awaited if not one.done()}
        if future.done():
            job()
        else:
            self._awaited.add(future)
            self._count(placed, None)
            future.add_done_callback(lambda _: self._jobs.put(job))

    def _take_answer(self, placed: _Placed, answer: Future[ProbeRecord]) -> None:
        prompt, model, found = placed.prompt, placed.model or "", answer.result()
        own = self._windows.of(model, placed.call, prompt.num_ctx, found)
        if own and not (placed.is_aside and placed.session.told):
            self._tell_limit(placed, own)
        window, may_cut = (
            own.served if own else None,
            registry.traits(found.kind).conduct.cuts_silently,
        )
        if placed.call.status != 200 or prompt.is_batch or not may_cut:
            self._count(placed, None)
        elif found.kind == OLLAMA and cuts.may_not_fit(
            prompt, min(window or SMALL_WINDOW, SMALL_WINDOW)
        ):
            asked = self._windows.vocabulary(model)
            self._when_done(asked, placed, partial(self._judge, placed, found, window, asked))
        else:
            self._judge(placed, found, window, None)

    def _tell_limit(self, placed: _Placed, found: ProbeRecord) -> None:
        session, told = placed.session, placed.session.told
        if not found.is_news_after(told):
            return
        session.told = found if placed.model == session.model else told
        event = found.event(self._upstream, session.named.session, None, placed.model or "")
        if placed.prompt.num_ctx or (told and told.field == OWN_WINDOW):
            del event["probed_at"]  # It was the call that chose this window, just now.
        self._evidence("limit", placed, event)

    def _judge(
        self, placed: _Placed, found: ProbeRecord, window: int | None, asked: Future[Any] | None
    ) -> None:
        call, session, prompt = placed.call, placed.session, placed.prompt
        read = call.reply.counts["input"] if call.reply.is_complete else 0
        vocabulary, earlier = asked.result() if asked else None, session.measured
        is_cached = found.began_at < call.ended_at and not prompt.num_ctx
        if is_cached and vocabulary and cuts.shows_smaller_window(prompt, read, window, vocabulary):
            self._windows.forget(placed.model or "")
            self._probe(placed)
            return
        sent = cuts.sent_if_cut(
            prompt, read, window, vocabulary, earlier if placed.extends else None
        )
        if not placed.is_aside:
            session.measured = cuts.Measured.of(prompt, sent, read)
        if sent:
            sizes = {"limit": window, "prompt": sent, "read": read or None}
            self._evidence("overflow", placed, {"truncated": True, "kind": found.kind, **sizes})
        # What the proxy cannot size, such as an image, may still have filled the window.
        self._count(placed, bool(sent) if sent or read != (window or 0) else None)

    def _count(self, placed: _Placed, truncated: bool | None) -> None:
        if placed.is_counted:
            return
        placed.is_counted, call, session = True, placed.call, placed.session
        reply, counts = call.reply, call.reply.counts
        if call.status == 200 and (any(counts.values()) or not reply.has_failed):
            # With no counts, it says that the fill is unknown, unless another sender may know it.
            is_unseen = not (call.was_abandoned or reply.has_failed or session.named.is_agents_own)
            is_one_context = not (placed.is_aside or placed.prompt.is_batch)
            is_reading = is_one_context and bool(counts["input"] or is_unseen)
            said = {
                "lower_bound": not reply.is_complete,
                "context": is_reading,
                "truncated": truncated,
            }
            names = {"model": placed.model, "provider": self._provider_of(session)}
            fields = counts | self._ids.of(reply.id) | said | names
            self._emit("request", session, call.ended_at, started_at=stamp(call.began_at), **fields)
            self._hint(call)
        if session.is_made_up and not (placed.is_aside or session.calls):
            has_failed = call.status != 200 or reply.has_failed
            outcome = "cancelled" if call.was_abandoned else "failed" if has_failed else "completed"
            self._emit("state", session, call.ended_at, state="idle", outcome=outcome)

    def _hint(self, call: Call) -> None:
        if not (call.reply.is_complete or call.was_abandoned or self._has_hinted):
            self._has_hinted = True
            log.warning("a reply had no usage, so it counts as a lower bound; see --add-usage")

    def _close_idle(self, now: float) -> None:
        for session in self._sessions.take_idle(now):
            if session.is_made_up:
                self._emit("close", session, time.time())

    def _provider_of(self, session: Session) -> str | None:
        return self._provider or (None if session.named.is_agents_own else DEFAULT_PROVIDER)

    def _evidence(self, kind: str, placed: _Placed, fields: Json) -> None:
        call, session = placed.call, placed.session
        names = {"provider": self._provider_of(session), "model": placed.model}
        given = fields | names | {"asked_at": stamp(call.began_at)}
        self._emit(kind, session, call.ended_at if kind == "overflow" else time.time(), given)

    def _emit(
        self, kind: str, of: Session, at: float, more: Json | None = None, /, **fields: object
    ) -> None:
        given = {
            name: value for name, value in {**(more or {}), **fields}.items() if value is not None
        }
        self._send(
            given | {"type": kind, "session": of.named.session, "at": stamp(at), "relayed": True}
        )
