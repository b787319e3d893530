"""Which ids name one session wherever they are reported from, and which name no call at all."""

import re

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Codex's files and its ACP adapter put the root thread before a subagent's own id. Its logs do not.
_GLOBAL = re.compile(rf"(?:{_UUID}:subagent:)?({_UUID})")
_CLAUDE_SUBAGENT = re.compile(r"a(?:[a-z_]+-)?[0-9a-f]{6,16}")
_OLLAMA_RESPONSE = re.compile(r"chatcmpl-\d{1,3}")


def global_id(name: str) -> str:
    """What names this session under any source, or nothing."""
    found = _GLOBAL.fullmatch(name.lower())
    return found[1] if found else ""


def subagent_id(name: str) -> str:
    """Claude Code's ids of subagents are as good as global, below a session that has a UUID."""
    return name if len(name) <= 36 and _CLAUDE_SUBAGENT.fullmatch(name) else ""


def is_reused(response_id: str | None) -> bool:
    """Ollama has only a thousand of them."""
    return bool(response_id and _OLLAMA_RESPONSE.fullmatch(response_id))
