"""The window that held for one call. Ollama's follows the latest request, whoever sent it."""

import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

from ullage.client.probe_record import MAX_MODELS, ProbeRecord
from ullage.client.upstreams import Upstream
from ullage.probes.answers import Answers, endpoint_of
from ullage.proxy import vocabulary
from ullage.proxy.call import Call
from ullage.proxy.vocabulary import Vocabulary

OLLAMA = "ollama"
OWN_WINDOW = "the request's options.num_ctx"
VOCABULARIES_KEPT = 4
VOCABULARY_SECONDS = 3600.0
RETRY_SECONDS = 60.0

Key = TypeVar("Key")
Value = TypeVar("Value")


class Windows:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream, self._answers = upstream, Answers()
        self._chosen: dict[int, Call] = {}
        """Each `num_ctx` that clients have asked for, with the latest call that did."""
        self._usual: dict[str, ProbeRecord] = {}
        self._vocabularies: dict[str, tuple[float, Future[Vocabulary | None]]] = {}

    def note_chosen(self, num_ctx: int, call: Call) -> None:
        """From the relay's thread, so that no probe can see that window before this is known."""
        self._chosen = _newest(self._chosen | {num_ctx: call}, MAX_MODELS)

    def ask(self, model: str, call: Call, num_ctx: int | None) -> Future[ProbeRecord]:
        """After the call, when the model is loaded."""
        last = self._answers.last(self._upstream, model)
        if last and last.began_at < call.ended_at:
            is_outgrown = 0 < (last.served or 0) < call.reply.counts["input"]
            is_anothers = last.served and self._was_chosen(last, since=0)
            if last.unloaded or (not num_ctx and (is_outgrown or is_anothers)):
                self.forget(model)
        return self._answers.ask(self._upstream, model, call.ended_at)

    def forget(self, model: str) -> None:
        self._answers.forget(self._upstream, model)

    def of(
        self, model: str, call: Call, num_ctx: int | None, found: ProbeRecord
    ) -> ProbeRecord | None:
        """None where the probe may have seen another call's window, and no earlier one did not."""
        if found.kind != OLLAMA:
            return found
        if num_ctx:
            # While it is not loaded, the model's figure may be only its Modelfile's choice.
            is_sure = (
                found.served or "model_info" in found.field or num_ctx <= (found.advertised or 0)
            )
            own = min(num_ctx, found.advertised or num_ctx)
            return replace(found, served=own, unloaded=False, field=OWN_WINDOW) if is_sure else None
        if self._was_chosen(found, since=call.began_at):
            return self._usual.get(model)
        if found.served:
            self._usual = _newest(self._usual | {model: found}, MAX_MODELS)
        return found

    def vocabulary(self, model: str) -> Future[Vocabulary | None]:
        asked_at, found = self._vocabularies.get(model, (0, None))
        life = (
            RETRY_SECONDS if found and found.done() and not found.result() else VOCABULARY_SECONDS
        )
        if found and time.monotonic() < asked_at + life:
            return found
        asked: Future[Vocabulary | None] = Future()
        kept = self._vocabularies | {model: (time.monotonic(), asked)}
        self._vocabularies = _newest(kept, VOCABULARIES_KEPT)
        endpoint = endpoint_of(self._upstream)
        threading.Thread(
            target=lambda: asked.set_result(vocabulary.fetch(endpoint, model)), daemon=True
        ).start()
        return asked

    def _was_chosen(self, found: ProbeRecord, since: float) -> bool:
        """Whether a call that ran since then asked for the window that the probe found."""
        return any(
            (found.unloaded or min(num_ctx, found.advertised or num_ctx) == found.served)
            and (not call.ended_at or call.ended_at > since)
            for num_ctx, call in self._chosen.items()
        )


def _newest(entries: dict[Key, Value], most: int) -> dict[Key, Value]:
    return dict(list(entries.items())[-most:])
