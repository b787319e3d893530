"""Probing for the status line, which ends at once: a child asks, and a file is the cache."""

import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ullage.client import quick_post
from ullage.client.home import data_folder, private_folder, write_private
from ullage.client.probe_record import MAX_MODELS, REPROBE_SECONDS, ProbeRecord
from ullage.client.upstreams import Upstream, if_local
from ullage.json_fields import Json
from ullage.names import digest

CLAIM_SECONDS = 10.0
"""A child that has taken longer has died."""


class StatusProbe:
    def __init__(self, upstream: Upstream, opened: Json) -> None:
        """`opened` is the status line's `open` event."""
        self._upstream, self._opened = upstream, opened
        self._path = _folder() / f"{digest(upstream.url, opened['model'])}.json"
        self._claim = self._path.with_suffix(f".{digest(opened['session'])}.claim")
        self.record, self._fill_probed = self._load()

    @classmethod
    def of(cls, events: list[Json]) -> "StatusProbe | None":
        """Claude Code hands its status line the address that it uses itself."""
        opened = next((one for one in events if one["type"] == "open" and one["model"]), None)
        upstream = opened and if_local(os.environ.get("ANTHROPIC_BASE_URL"))
        return cls(upstream, opened) if upstream and opened else None

    def events(self, used: int | None, asked_at: float = 0) -> list[Json]:
        """An expired answer is left out: the server that gave it may have been restarted since."""
        if not (self.record and (asked_at or self._is_fresh(used))):
            return []
        session, provider, model = (self._opened[n] for n in ("session", "provider", "model"))
        return [self.record.event(self._upstream, session, provider, model, asked_at)]

    def start_if_due(self, used: int | None) -> None:
        now = time.time()
        with suppress(OSError):
            if self._is_fresh(used) or 0 <= now - _changed_at(self._claim) < CLAIM_SECONDS:
                return
            private_folder(_folder())
            self._claim.touch()
            job = {"url": self._upstream.url, "opened": self._opened, "used": used, "at": now}
            quick_post.start_child(__name__, job)

    def run(self, used: int | None, asked_at: float) -> None:
        """In the child."""
        from filelock import FileLock

        from ullage.probes.answers import probe_now

        try:
            with FileLock(self._path.with_suffix(".lock"), timeout=CLAIM_SECONDS):
                self.record, self._fill_probed = last, _ = self._load()
                if not self._is_fresh(used):
                    rest = last.ended_at + REPROBE_SECONDS - time.time() if last else 0
                    time.sleep(min(max(rest, 0), REPROBE_SECONDS))
                    self.record = probe_now(self._upstream, self._opened["model"], last)
                    write_private(self._path, json.dumps([asdict(self.record), used]))
        finally:
            self._claim.unlink(missing_ok=True)
        quick_post.post_in_time(self.events(used, asked_at))
        for old in sorted(_folder().iterdir(), key=_changed_at)[: -2 * MAX_MODELS]:
            old.unlink(missing_ok=True)

    def _is_fresh(self, used: int | None) -> bool:
        has_loaded = self.record and self.record.unloaded and used not in (None, self._fill_probed)
        return bool(self.record and self.record.is_fresh(time.time()) and not has_loaded)

    def _load(self) -> tuple[ProbeRecord | None, int | None]:
        with suppress(OSError, ValueError, TypeError):
            fields, fill = json.loads(self._path.read_bytes())
            return ProbeRecord(**fields), fill
        return None, None


def _folder() -> Path:
    return data_folder() / "probes"


def _changed_at(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0


if __name__ == "__main__":
    given = json.loads(sys.stdin.buffer.read())
    StatusProbe(Upstream(given["url"]), given["opened"]).run(given["used"], given["at"])
