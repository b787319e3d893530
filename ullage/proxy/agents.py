"""The headers by which a client names its session."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ullage.json_fields import name
from ullage.names import joined

OWN_HEADER = "X-Ullage-Session"

# Each with the agent that alone sends it.
_SESSION_HEADERS = {
    "X-Claude-Code-Session-Id": "claude-code",
    "Agent-Session-Id": "goose",
    "X-Opencode-Session": "opencode",
    "X-OpenWebUI-Chat-Id": "open-webui",
    "Session-Id": None,
    "Session_Id": None,
    "X-Session-Affinity": None,
    "X-Session-Id": None,
}
_PRODUCT = re.compile(r"[A-Za-z][\w.-]{0,39}", re.ASCII)
_PRODUCTS = {"claude-cli": "claude-code", "mozilla": None}


class Named(NamedTuple):
    session: str
    parent: str | None = None
    is_agents_own: bool = True
    """The agent's other senders know it by this name too."""


def session_in(headers: Mapping[str, str]) -> Named | None:
    """Subagents are named as their agent's own records name them."""
    if own := _given(headers, OWN_HEADER):
        return Named(own, is_agents_own=False)
    session = next(filter(None, (_given(headers, one) for one in _SESSION_HEADERS)), None)
    if session is None:
        return None
    if subagent := _given(headers, "X-Claude-Code-Agent-Id"):
        return Named(subagent, session)
    if (thread := _given(headers, "Thread-Id")) and thread != session:
        return Named(joined(f"{session}:subagent:{thread}"), session)
    parent = _given(headers, "X-Parent-Session-Id")
    return Named(session, None if parent == session else parent)


def agent_in(headers: Mapping[str, str]) -> str | None:
    if known := next((a for h, a in _SESSION_HEADERS.items() if a and h in headers), None):
        return known
    found = _PRODUCT.match(headers.get("User-Agent", ""))
    product = found[0].lower() if found else ""
    return "codex" if product.startswith("codex") else _PRODUCTS.get(product, product or None)


def _given(headers: Mapping[str, str], header: str) -> str | None:
    return name(joined(headers.get(header, "").strip()))
