"""When a request missed the provider's prompt cache, and why."""

from dataclasses import dataclass
from datetime import datetime, timedelta

LEAST_TOKENS = 2_000
LEAST_SHARE = 0.05
AN_HOUR = 3_600
"""The longest life of an entry whose writing is reported."""
NOT_WASTE = "compaction"

_NO_CAUSE = ("previous_message_not_found", "unavailable", "unknown")
"""The provider's ways to say that it cannot tell."""


@dataclass(frozen=True, slots=True)
class CacheUse:
    """One request."""

    started_at: datetime
    model: str
    input: int
    read: int
    left: int
    """What it left in the cache."""
    life: int | None
    """In seconds."""
    reports_writes: bool
    stated_cause: str | None = None

    @property
    def expires_at(self) -> datetime | None:
        return self.started_at + timedelta(seconds=self.life) if self.life else None


def missed(before: CacheUse, now: CacheUse, *, compacted: bool) -> tuple[int, str] | None:
    """The tokens that it paid for again, and the cause."""
    # A context that has shrunk could not have read it all.
    tokens = min(before.left, now.input) - now.read
    short_by = before.left - now.read if compacted else tokens
    if tokens <= 0 or short_by < max(LEAST_TOKENS, before.left * LEAST_SHARE):
        return None
    return tokens, _cause(before, now, compacted)


def _cause(before: CacheUse, now: CacheUse, compacted: bool) -> str:
    stated = None if now.stated_cause in _NO_CAUSE else now.stated_cause
    # That is all that a provider sees of a compaction.
    if compacted and stated in (None, "messages_changed"):
        return NOT_WASTE
    if stated:
        return stated
    if before.model and now.model and before.model != now.model:
        return "model_changed"
    life = before.life or (AN_HOUR if before.reports_writes else None)
    has_expired = life and (now.started_at - before.started_at).total_seconds() > life
    return "expired" if has_expired else "unknown"
