"""The input of a call in the OpenAI Agents SDK, in either of OpenAI's shapes."""

from collections.abc import Iterator

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.items import Part


def parts_of(given: object, response: Json) -> Iterator[Part]:
    """A response repeats the instructions and tools. A Chat Completions span lacks the tools."""
    if instructions := response.get("instructions"):
        yield Part("baseline", instructions, {"part": "system_prompt"})
    for tool in mappings(response.get("tools")):
        name = tool.get("name") or tool.get("type")
        yield Part("baseline", tool, {"part": "tool_definitions", "tool": name})
    tools: dict[str | None, object] = {}
    for sent in [{"role": "user", "content": given}] if text(given) else mappings(given):
        kind, key = (
            text(sent.get("type")) or "",
            text(sent.get("call_id") or sent.get("tool_call_id")),
        )
        if kind.endswith("_output") or sent.get("role") == "tool":
            result = sent.get("output", sent.get("content"))
            yield Part("tool_results", _text_of(result), {"tool": tools.get(key)})
        elif kind.endswith("_call"):
            tools[key] = name = sent.get("name") or kind.removesuffix("_call")
            yield Part(
                "tool_calls", sent.get("arguments") or sent.get("action") or "", {"tool": name}
            )
        elif kind in ("reasoning", "compaction"):
            yield Part("reasoning" if kind == "reasoning" else "summary", None, {})
        else:
            yield from _of_message(sent)
            for call in mappings(sent.get("tool_calls")):
                function = mapping(call.get("function"))
                tools[text(call.get("id"))] = name = function.get("name")
                yield Part("tool_calls", function.get("arguments") or "", {"tool": name})


def _of_message(message: Json) -> Iterator[Part]:
    content, role = message.get("content"), message.get("role")
    for part in [{"text": content}] if text(content) else mappings(content):
        if role in ("system", "developer"):
            yield Part("baseline", part.get("text"), {"part": "system_prompt"})
        else:
            yield Part("assistant" if role == "assistant" else "user", part.get("text"), {})


def _text_of(result: object) -> object:
    """None if it holds an image or the like."""
    if not isinstance(result, list):
        return result or ""
    said = [text(part.get("text")) for part in mappings(result)]
    return "".join(filter(None, said)) if all(said) else None
