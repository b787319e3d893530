"""A cached probe on the agent's machine, and when to ask again. The server keeps the same pace.

The status line loads this, so it is apart from the probes and what they import.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from ullage.client.upstreams import Upstream
from ullage.json_fields import Json

SERVED_SECONDS = 15.0
UNLOADED_SECONDS = 60.0
ADVERTISED_SECONDS = 3600.0
FIRST_BACKOFF_SECONDS, LAST_BACKOFF_SECONDS = 2.0, 60.0
REPROBE_SECONDS = 2.0
"""The least time between probes of an unloaded model that sessions report using."""
RETELL_SECONDS = 60.0
"""The same answer is sent again after this, so that the page shows its true age."""
MAX_PROBES_A_MINUTE = 120
MAX_MODELS = 200


@dataclass(frozen=True, slots=True)
class ProbeRecord:
    """It may be saved as JSON. Times are in seconds since 1970."""

    began_at: float
    ended_at: float
    kind: str = ""
    served: int | None = None
    advertised: int | None = None
    unloaded: bool = False
    field: str = ""
    error: str = ""
    failures: int = 0

    def due_at(self, used_at: float = 0) -> float:
        """A model that was used after it was found unloaded is loaded by now."""
        if self.failures:
            wait = min(FIRST_BACKOFF_SECONDS * 2 ** min(self.failures - 1, 9), LAST_BACKOFF_SECONDS)
        elif self.unloaded:
            wait = REPROBE_SECONDS if used_at > self.began_at else UNLOADED_SECONDS
        else:
            wait = SERVED_SECONDS if self.served else ADVERTISED_SECONDS
        return self.ended_at + wait

    def is_fresh(self, now: float, used_at: float = 0) -> bool:
        return self.ended_at <= now < self.due_at(used_at)

    def is_news_after(self, told: "ProbeRecord | None") -> bool:
        """A failure is, only to a session that has heard nothing yet."""
        if told is None or self.failures:
            return told is None
        differs = any(
            getattr(self, n) != getattr(told, n) for n in ("served", "advertised", "unloaded")
        )
        return differs or self.ended_at >= told.ended_at + RETELL_SECONDS

    def event(
        self,
        upstream: Upstream,
        session: str,
        provider: str | None,
        model: str,
        asked_at: float = 0,
    ) -> Json:
        names = {"provider": provider, "model": model, "host": upstream.other_host}
        found = {"served": self.served, "advertised": self.advertised, "field": self.field}
        times = {"probed_at": stamp(self.ended_at), "asked_at": asked_at and stamp(asked_at)}
        given = {name: value for name, value in (names | found | times).items() if value}
        kind = {"kind": self.kind} if self.kind else {}
        return {"type": "limit", "session": session, "unloaded": self.unloaded, **kind, **given}


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
