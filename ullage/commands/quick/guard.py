"""`ullage guard`: a hook that stops an agent once a budget is spent.

It fails open. Unless the server says in time to stop, it prints nothing, and it always succeeds.
"""

import json
import os
from contextlib import suppress

from ullage.client import spent_budget
from ullage.client.quick_post import for_at_most
from ullage.commands.quick.hook import is_excluded
from ullage.commands.quick.streams import parsed, read_input, say
from ullage.json_fields import Json, folder_name, name
from ullage.sources.hooks import EVENTS, GUARDED

PATIENCE_SECONDS = 1.0


def run(agent: str) -> None:
    with suppress(Exception, KeyboardInterrupt):
        payload = parsed(read_input())
        event = payload.get("hook_event_name")
        if agent in EVENTS and event in GUARDED and (reason := _reason_to_stop(payload)):
            say(json.dumps(_refusal(agent, event, f"Stopped by Ullage: {reason}.")))


def _reason_to_stop(payload: Json) -> str | None:
    if is_excluded(payload) or not (session := name(payload.get("session_id"))):
        return None
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd")
    answers: list[str | None] = []

    def ask() -> None:
        with suppress(Exception):
            answers.append(spent_budget.ask(session, name(folder_name(folder)) or ""))

    for_at_most(PATIENCE_SECONDS, ask)
    return answers[0] if answers else None


def _refusal(agent: str, event: str, words: str) -> Json:
    if event == "UserPromptSubmit":
        return {"decision": "block", "reason": words}
    denial = {
        "hookEventName": event,
        "permissionDecision": "deny",
        "permissionDecisionReason": words,
    }
    # Codex takes a hook that says `continue` here for a broken one, and runs the tool.
    ending = {} if agent == "codex" else {"continue": False, "stopReason": words}
    return {"hookSpecificOutput": denial, **ending}
