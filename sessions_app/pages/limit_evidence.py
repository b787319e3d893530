"""Where a session's served or advertised figure came from, and which machine it is true of."""

import socket
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from urllib.parse import urlsplit

from sessions_app.core.sender_limit import Enforced, Probed
from sessions_app.models import LimitEntry, Session
from ullage.client.loopback import is_loopback


@dataclass(frozen=True, slots=True)
class Evidence:
    by: Literal["server", "sender", "refusal", "cut"]
    """Whose probe it was, or which kind of overflow."""
    machine: str
    """The one that was probed, or that sent the prompt."""
    text: str
    field: str | None
    at: datetime | None

    @classmethod
    def of(cls, session: Session) -> "Evidence | None":
        own, facts = session.meter.sender_limit, session.meter.facts
        if own and (found := own.deciding):
            return cls.of_sender(found)
        if own and own.probed and own.probed.advertised and not facts.served:
            return cls.of_sender(own.probed)
        entry = None if session.meter.closed or session.is_silent else session.limit_entry
        return cls._of_server(entry, session.source) if entry and entry.probed_at else None

    @classmethod
    def of_sender(cls, found: Probed | Enforced) -> "Evidence":
        if isinstance(found, Enforced):
            what = "with a cut prompt" if found.truncated else "in a refusal"
            by: Literal["refusal", "cut"] = "cut" if found.truncated else "refusal"
            return cls(by, found.source, f"Named {what}, on {found.source}", None, found.at)
        where = f"{found.host}, from {found.source}" if found.host else found.source
        at, machine = found.served_at or found.at, found.host or found.source
        return cls("sender", machine, f"Probed on {where}", found.field or None, at)

    @classmethod
    def _of_server(cls, entry: LimitEntry, source: str) -> "Evidence":
        url, field = entry.provider.url, entry.served_field or entry.advertised_field
        machine = socket.gethostname() if is_loopback(url) else urlsplit(url).hostname or ""
        text = f"Probed on {machine}, from Ullage's server"
        if is_loopback(url):
            is_elsewhere = source != machine and not entry.provider.sources
            doubt = f", though this session reports from {source}" if is_elsewhere else ""
            text = f"Probed on {machine}, Ullage's own machine{doubt}"
        return cls("server", machine, text, field or None, entry.served_at or entry.probed_at)
