"""Catches ADK's compaction calls, which fire no callback and can come after a run's last one."""

import atexit
import threading
import time
from dataclasses import dataclass

from google.adk.sessions import Session

from ullage.client.reporter import Reporter
from ullage.sources.saved_runs import adk as saved

WATCH_SECONDS = 300.0
SCAN_SECONDS = 0.5


@dataclass(slots=True)
class _Watched:
    session: Session
    scanned: int
    until: float


class CompactionWatch:
    """ADK appends the summary to the run's session object, so that is looked at for a while."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._lock = threading.RLock()
        self._watched: dict[str, _Watched] = {}

    def follow(self, name: str, session: Session) -> None:
        with self._lock:
            self.scan(name)
            if not self._watched:
                atexit.register(self.scan)
                threading.Thread(target=self._run, name="ullage-compactions", daemon=True).start()
            known = self._watched.get(name)
            if known and known.session is session:
                start = known.scanned
            else:
                # The latest summary may have been written just as an earlier process ended.
                found = (n for n, event in enumerate(session.events) if event.actions.compaction)
                start = max(found, default=len(session.events))
            self._watched[name] = _Watched(session, start, time.monotonic() + WATCH_SECONDS)

    def scan(self, only: str | None = None) -> None:
        with self._lock:
            for name in [only] if only else self._watched:
                if watched := self._watched.get(name):
                    self._report_new(name, watched)

    def _report_new(self, name: str, watched: _Watched) -> None:
        new = watched.session.events[watched.scanned :]
        watched.scanned += len(new)
        for event in new:
            if event.actions.compaction:
                for translated in saved.Event.model_validate(event).translate(name):
                    self._reporter.send(translated)

    def _run(self) -> None:
        while True:
            time.sleep(SCAN_SECONDS)
            with self._lock:
                self.scan()
                now = time.monotonic()
                self._watched = {n: w for n, w in self._watched.items() if w.until > now}
                if not self._watched:
                    atexit.unregister(self.scan)
                    return
