"""Which ids name one session wherever they are reported from, and which name no call at all."""

import re

from ullage.wire import UUID_PATTERN

RECORDS = "records"
"""The reporter of a call that was read from the agent's own files."""

# Codex's files and its ACP adapter put the root thread before a subagent's own id. Its logs do not.
_GLOBAL = re.compile(rf"(?:{UUID_PATTERN}:subagent:)?({UUID_PATTERN})")
_OPENCODE = re.compile(r"ses_[0-9a-f]{12}[0-9A-Za-z]{14}")
_CLAUDE_SUBAGENT = re.compile(r"a(?:[a-z_]+-)?[0-9a-f]{6,16}")
_OLLAMA_RESPONSE = re.compile(r"chatcmpl-\d{1,3}")


def global_id(name: str) -> str:
    """What names this session under any source, or nothing."""
    found = _GLOBAL.fullmatch(name.lower())
    return found[1] if found else name if _OPENCODE.fullmatch(name) else ""


def subagent_id(name: str) -> str:
    """Claude Code's ids of subagents are as good as global, below a session that has a UUID."""
    return name if len(name) <= 36 and _CLAUDE_SUBAGENT.fullmatch(name) else ""


def is_reused(response_id: str | None) -> bool:
    """Ollama has only a thousand of them."""
    return bool(response_id and _OLLAMA_RESPONSE.fullmatch(response_id))
