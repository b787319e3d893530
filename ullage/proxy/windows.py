"""The window that held for one call. Ollama's follows the latest request, whoever sent it."""

import threading
import time
from concurrent.futures import Future
from dataclasses import replace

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


class Windows:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream, self._answers = upstream, Answers()
        self._chosen: dict[int, Call] = {}
        """Each `num_ctx` that clients have asked for, with the latest call that did."""
        self._usual: dict[str, ProbeRecord] = {}
        self._vocabularies: dict[str, tuple[float, Future[Vocabulary | None]]] = {}

    def note_chosen(self, num_ctx: int, call: Call) -> None:
        """From the relay's thread, so that no probe can see that window before this is known."""
        self._chosen = dict(list((self._chosen | {num_ctx: call}).items())[-MAX_MODELS:])

    def ask(self, model: str, call: Call, num_ctx: int | None) -> Future[ProbeRecord]:
        """After the call, when the model is loaded."""
        last = self._answers.last(self._upstream, model)
        if last and last.served and not num_ctx and last.began_at < call.ended_at:
            is_outgrown = call.reply.counts["input"] > last.served
            if is_outgrown or self._was_chosen(last, since=0):
                self._answers.forget(self._upstream, model)
        return self._answers.ask(self._upstream, model, call.ended_at)

    def of(
        self, model: str, call: Call, num_ctx: int | None, found: ProbeRecord
    ) -> ProbeRecord | None:
        """None where the probe may have seen another call's window, and no earlier one did not."""
        if num_ctx and found.kind == OLLAMA:
            trained = None if found.unloaded else found.advertised
            own = min(num_ctx, trained or num_ctx)
            return replace(
                found, served=own, advertised=trained, unloaded=False, field=OWN_WINDOW, failures=0
            )
        if found.kind == OLLAMA and self._was_chosen(found, since=call.began_at):
            return self._usual.get(model)
        if not found.served:
            return found
        self._usual = dict(list((self._usual | {model: found}).items())[-MAX_MODELS:])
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
        self._vocabularies = dict(list(kept.items())[-VOCABULARIES_KEPT:])
        endpoint = endpoint_of(self._upstream)
        threading.Thread(
            target=lambda: asked.set_result(vocabulary.fetch(endpoint, model)), daemon=True
        ).start()
        return asked

    def _was_chosen(self, found: ProbeRecord, since: float) -> bool:
        """Whether a call that ran since then asked for the window that the probe found."""
        return any(
            (found.unloaded or min(num_ctx, found.advertised or num_ctx) == found.served)
            and call.began_at < found.ended_at
            and (call.ended_at or found.ended_at) > since
            for num_ctx, call in self._chosen.items()
        )
