"""Google's shape of a message, in which Gemini CLI, Qwen Code and ADK keep theirs."""

from collections.abc import Iterator

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.items import Part

_SUMMARIES = ("<state_snapshot>", "<summary>")
_INJECTED = ("<session_context>", "<hook_context>", "<system-reminder>")


def parts_of(content: object, *, by_model: bool) -> Iterator[Part]:
    for part in [{"text": content}] if text(content) else mappings(content):
        if call := mapping(part.get("functionCall")):
            yield Part("tool_calls", call.get("args") or "", {"tool": call.get("name")})
        elif result := mapping(part.get("functionResponse")):
            yield Part("tool_results", _shown(result), {"tool": result.get("name")})
        elif by_model and part.get("thought"):
            yield Part("reasoning", None, {})
        elif "text" not in part:  # An image, a sound or a file.
            yield Part("assistant" if by_model else "user", None, {})
        elif said := text(part["text"]):
            yield _of_text(said, by_model=by_model)


def _shown(result: Json) -> object:
    given = result.get("response")
    if result.get("parts"):
        return None  # It holds an image or the like.
    is_plain = mapping(given).keys() == {"output"}
    return (mapping(given)["output"] if is_plain else given) or ""


def _of_text(said: str, *, by_model: bool) -> Part:
    if by_model:
        return Part("assistant", said, {})
    if said.lstrip().startswith(_SUMMARIES):
        return Part("summary", said, {})
    if said.lstrip().startswith(_INJECTED):
        return Part("baseline", said, {"part": "injected"})
    return Part("user", said, {})
