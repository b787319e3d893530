"""What an ADK run that has stopped is waiting for, if anything."""

from typing import Literal, NamedTuple

from google.adk.sessions import Session
from google.genai import types

from ullage.json_fields import mapping, text


class Wait(NamedTuple):
    reason: Literal["permission", "question"] | None
    tool: str | None


def awaited_in(session: Session) -> Wait | None:
    """The oldest long-running call that the user has neither answered nor moved on from."""
    answered: set[str | None] = set()
    oldest = None
    for event in reversed(session.events):
        if event.author == "user" and event.content:
            if not (responses := event.get_function_responses()):
                break
            answered |= {response.id for response in responses}
        awaited = (event.long_running_tool_ids or set()) - answered
        oldest = next((call for call in event.get_function_calls() if call.id in awaited), oldest)
    return _wait_for(oldest) if oldest else None


def _wait_for(call: types.FunctionCall) -> Wait:
    match call.name:
        case "adk_request_confirmation":
            original = mapping((call.args or {}).get("originalFunctionCall"))
            return Wait("permission", text(original.get("name")))
        case "adk_request_credential":
            return Wait("permission", None)
        case "adk_request_input":
            return Wait("question", None)
        case _:
            return Wait(None, call.name)
