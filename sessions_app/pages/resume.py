"""The command that takes a session up again in its agent."""

import re
from dataclasses import dataclass

from sessions_app.core.agents import canonical
from sessions_app.models import Session
from sessions_app.pages.board_family import parents_from, upwards

_COMMANDS = {
    "claude-code": "claude --resume",
    "codex": "codex resume",
    "gemini-cli": "gemini --resume",
    "goose": "goose session --resume --session-id",
    "opencode": "opencode --session",
    "qwen": "qwen --resume",
    "qwen-code": "qwen --resume",
}
# A sender chose the id, and the shell may be any. These need no quoting, and are no option.
_PLAIN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


@dataclass(frozen=True, slots=True)
class Resume:
    command: str
    session: Session
    """The one that it resumes, since a subagent runs only inside its topmost parent."""

    @classmethod
    def of(cls, session: Session) -> "Resume | None":
        if session.parent_id:
            *_, top = upwards(session.parent_id, parents_from([session.parent_id]))
            session = Session.with_deleted.get(pk=top)
        command = _COMMANDS.get(canonical(session.meter.agent).casefold())
        if command and _PLAIN_ID.fullmatch(session.name):
            return cls(f"{command} {session.name}", session)
        return None
