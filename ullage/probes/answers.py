"""The cache of probes beside an agent. One is in flight for a model, however many wait for it."""

import asyncio
import logging
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import replace

from ullage.client.probe_record import MAX_MODELS, MAX_PROBES_A_MINUTE, ProbeRecord
from ullage.client.upstreams import Upstream
from ullage.probes import Endpoint, registry, runner
from ullage.wire import LONG_CONTEXT

log = logging.getLogger("ullage")

Key = tuple[Upstream, str]


def endpoint_of(upstream: Upstream, kind: str = "") -> Endpoint:
    """`kind` is the one that an earlier probe recognised."""
    recognised = bool(kind) and upstream.kind == registry.AUTO
    return Endpoint(kind or upstream.kind, upstream.url, upstream.key_env, True, recognised)


def probe_now(upstream: Upstream, model: str, last: ProbeRecord | None) -> ProbeRecord:
    """Blocks for up to the probe's time limit."""
    began, kind = time.time(), last.kind if last else ""
    question = runner.ask_limit(endpoint_of(upstream, kind), model.removesuffix(LONG_CONTEXT))
    outcome = asyncio.run(question)
    record = ProbeRecord(began, time.time(), outcome.kind)
    if (answer := outcome.value) is None:
        return replace(record, error=outcome.error, failures=(last.failures if last else 0) + 1)
    served, advertised = answer.served, answer.advertised
    return replace(
        record,
        served=served.tokens if served else None,
        advertised=advertised.tokens if advertised else None,
        unloaded=answer.unloaded,
        field=figure.field if (figure := served or advertised) else "",
    )


class Answers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._records: dict[Key, ProbeRecord] = {}
        self._in_flight: dict[Key, Future[ProbeRecord]] = {}
        self._started: deque[float] = deque(maxlen=MAX_PROBES_A_MINUTE)

    def last(self, upstream: Upstream, model: str) -> ProbeRecord | None:
        return self._records.get((upstream, model))

    def forget(self, upstream: Upstream, model: str) -> None:
        """The window is known to have changed, so a probe in flight is void too."""
        with self._lock:
            self._records.pop((upstream, model), None)
            self._in_flight.pop((upstream, model), None)

    def ask(self, upstream: Upstream, model: str, used_at: float = 0) -> Future[ProbeRecord]:
        """Never blocks. A fresh answer is there at once, and none ever fails."""
        key = upstream, model
        with self._lock:
            if asked := self._in_flight.get(key):
                return asked
            answer: Future[ProbeRecord] = Future()
            last, now = self._records.get(key), time.time()
            if last and last.is_fresh(now, used_at):
                answer.set_result(last)
            elif len(self._started) == MAX_PROBES_A_MINUTE and 0 <= now - self._started[0] < 60:
                answer.set_result(ProbeRecord(now, now, error="too many probes", failures=1))
            else:
                self._started.append(now)
                self._in_flight[key] = answer
                threading.Thread(target=self._run, args=(key, last, answer), daemon=True).start()
            return answer

    def _run(self, key: Key, last: ProbeRecord | None, answer: Future[ProbeRecord]) -> None:
        record = probe_now(*key, last)
        if record.error and record.error != (last and last.error):
            log.warning("cannot probe the limit of %a: %s", key[1], record.error)
        with self._lock:
            if self._in_flight.get(key) is answer:
                del self._in_flight[key]
                self._records.pop(key, None)
                self._records[key] = record
            if len(self._records) > MAX_MODELS:
                del self._records[next(iter(self._records))]
        answer.set_result(record)
