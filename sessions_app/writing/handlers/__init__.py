"""One handler for each type of event that is about a session. `writing/quotas.py` has the other."""

from collections.abc import Callable
from typing import Any

from sessions_app.writing.handlers import (
    aggregate,
    close,
    compaction,
    configure,
    open,
    request,
    sender_evidence,
    signal,
    state,
    usage_update,
)
from sessions_app.writing.handlers.base import Applied, Arrival
from sessions_app.writing.writers import Writers

Handler = Callable[[Any, Arrival, Writers], Applied | None]
"""Returns None for a repeat. To refuse, it raises `InvalidEvent` before it changes anything."""

HANDLERS: dict[str, Handler] = {
    "open": open.handle,
    "configure": configure.handle,
    "usage_update": usage_update.handle,
    "request": request.handle,
    "aggregate": aggregate.handle,
    "state": state.handle,
    "compaction": compaction.handle,
    "close": close.handle,
    "cost_update": usage_update.handle,
    "signal": signal.handle,
    "limit": sender_evidence.handle,
    "overflow": sender_evidence.handle,
}
