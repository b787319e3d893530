"""`ullage hook`, which an agent runs at each step and waits for.

The agent's model may read what a hook prints, and an exit status can refuse a prompt or a tool.
So whatever goes wrong, it prints nothing and succeeds.
"""

import os
from contextlib import suppress
from datetime import UTC, datetime

from ullage.client import choices_file
from ullage.client.quick_post import report
from ullage.commands.quick.streams import parsed, read_input
from ullage.json_fields import Json, text
from ullage.sources.hooks import EVENTS
from ullage.sources.hooks.payloads import events_of


def run(agent: str) -> None:
    at = datetime.now(UTC).isoformat()
    with suppress(Exception, KeyboardInterrupt):
        given = read_input()  # Even if it is of no use, or the agent's write would fail.
        if agent in EVENTS:
            _tell(agent, given, at)


def _tell(agent: str, given: bytes, at: str) -> None:
    payload = parsed(given)
    if is_excluded(payload) or not (events := events_of(agent, payload, at)):
        return
    if agent == "codex":
        from ullage.sources.hooks import notes

        with suppress(Exception):
            notes.keep(payload)
    # The agent waits for nothing but a last word, which its container might not outlive.
    report(events, wait=events[-1].get("signal") in ("stop", "exit"))


def is_excluded(payload: Json) -> bool:
    # The agent may have changed into a folder outside its project.
    folders = (text(payload.get("cwd")), os.environ.get("CLAUDE_PROJECT_DIR"))
    exclude = choices_file.read()["exclude"]
    return any(choices_file.excludes(exclude, folder) for folder in folders)
