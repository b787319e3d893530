"""What a request sends to the model, in any of the APIs. It is held only until it is judged."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ullage.json_fields import Json, mapping, mappings, name, text
from ullage.proxy.replies import handle_of
from ullage.wire import MAX_TOKENS

_INSTRUCTING = ("system", "developer")
_OF_THE_MODEL = ("function_call", "custom_tool_call")
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_DEEPEST = 4


class Message(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Prompt:
    model: str | None
    system: str
    messages: list[Message]
    """Without the system's."""
    tools: str
    """Their names and descriptions, which are all that every template shows."""
    is_chat: bool
    follows: str | None
    """The response that it goes on from, whose history the server keeps."""
    num_ctx: int | None
    is_batch: bool = False
    """It has several prompts or asks for several replies, so its usage is no one context's."""

    @classmethod
    def of(cls, path: str, body: bytes) -> "Prompt":
        """Raises `ValueError` or `RecursionError` for a body that is no JSON."""
        asked = mapping(json.loads(body, strict=False))
        given = asked.get("messages") or asked.get("input")
        items = [{"role": "user", "content": given}] if text(given) else mappings(given)
        tools = [tool for holder in (asked, *items) for tool in mappings(holder.get("tools"))]
        every = [_message(item) for item in items if item.get("type") != "reasoning"]
        system = [_text(asked.get("system")), _text(asked.get("instructions"))]
        system += [one.text for one in every if one.role in _INSTRUCTING]
        messages = [one for one in every if one.role not in _INSTRUCTING]
        bare = asked.get("prompt")
        if bare and not items:
            first = bare[0] if isinstance(bare, list) else bare
            messages = [Message("user", _text(first) + _text(asked.get("suffix")))]
        num_ctx = mapping(asked.get("options")).get("num_ctx") if "/api/" in path else None
        is_window = isinstance(num_ctx, int | float) and 1 <= num_ctx <= MAX_TOKENS
        return cls(
            name(asked.get("model")),
            "\n".join(filter(None, system)),
            messages,
            "\n".join(words for tool in tools for words in _described(tool)),
            bool(items),
            text(asked.get("previous_response_id")) or handle_of(asked.get("context")),
            int(num_ctx) if num_ctx and is_window else None,
            asked.get("n") not in (None, 1)
            or (isinstance(bare, list) and len(bare) > 1 and not isinstance(bare[0], int)),
        )

    @property
    def texts(self) -> list[str]:
        return [self.system, self.tools, *(one.text for one in self.messages)]

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(len(one.encode(errors="replace")) for one in self.texts)

    @property
    def turns(self) -> int:
        """How often the speaker changes, since a template marks each change."""
        roles = [one.role for one in self.messages]
        return bool(self.system) + sum(a != b for a, b in zip([None, *roles], roles, strict=False))


def _message(item: Json) -> Message:
    role = text(item.get("role")) or ("assistant" if item.get("type") in _OF_THE_MODEL else "tool")
    said = _text(item.get("content")) + _text(item.get("output"))
    if any(block.get("type") == "tool_result" for block in mappings(item.get("content"))):
        role = "tool"
    if role == "assistant":
        said = _THINKING.sub("", said)  # Templates leave it out of the history.
    calls = [item, *(mapping(call.get("function")) for call in mappings(item.get("tool_calls")))]
    return Message(role, said + "".join(_flat(c.get("arguments") or c.get("input")) for c in calls))


def _text(content: object, depth: int = 0) -> str:
    """Images and thinking are left out, so a size is never too large."""
    if isinstance(content, str):
        return content
    return "".join(
        _text(block.get("text") or block.get("content"), depth + 1) + _flat(block.get("input"))
        for block in (mappings(content) if depth < _DEEPEST else ())
    )


def _flat(given: object) -> str:
    if isinstance(given, dict) and given:
        return json.dumps(given, ensure_ascii=False, separators=(",", ":"))
    return text(given) or ""


def _described(tool: Json) -> Iterator[str]:
    for one in (mapping(tool.get("function")) or tool, *mappings(tool.get("tools"))):
        fields = mapping(
            mapping(one.get("parameters") or one.get("input_schema")).get("properties")
        )
        yield from filter(None, map(text, (one.get("name"), one.get("description"))))
        for field, about in fields.items():
            yield f"{field} {text(mapping(about).get('description')) or ''}"
