"""What entered goose's context between one request and the next."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from pydantic_core import from_json

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.items import file_in, item, within_limit
from ullage.sources.records.sqlite import Database, json_in

MESSAGES_SEARCHED = 400
_AT_ONCE = 8
_INDEX = "goose.toolCall.providerIndex"

Sizes = tuple[object, object]
"""The input and output of the call that a reply answers, which is all that joins the two."""


class Message(NamedTuple):
    by_model: bool
    blocks: list[Json]
    metadata: Json

    @property
    def sizes(self) -> Sizes:
        usage = mapping(self.metadata.get("usage"))
        return usage.get("inputTokens"), usage.get("outputTokens")

    @property
    def goes_on(self) -> bool:
        """A reply with several tool calls is stored as a message for each, with its result."""
        metas = (mapping(block.get("_meta")) for block in self.blocks)
        return bool(next((m[_INDEX] for m in metas if _INDEX in m), 0))


def messages_before(db: Database, call: Json) -> list[Message] | None:
    """From the reply before this call's on. None if that cannot be found."""
    others = "SELECT id FROM usage_ledger WHERE session_id = ? AND NOT is_compaction AND id"
    place, own = (call["session_id"], call["number"]), (call["input_tokens"], call["output_tokens"])
    messages = _earlier(db, call)
    # A reply is written after its row in the ledger, so the newest call's may not be there yet.
    is_newest = not db.row(f"{others} > ?", *place)
    found, messages = _back_to_reply(messages, lambda sizes: is_newest or sizes == own)
    if any(message.sizes == own for message in found):
        found, _ = _back_to_reply(messages, lambda sizes: True)
    elif not is_newest:
        return None
    has_reply = any(any(message.sizes) for message in found)
    return found if has_reply or not db.row(f"{others} < ?", *place) else None


def _back_to_reply(
    messages: Iterator[Message], is_wanted: Callable[[Sizes], bool]
) -> tuple[list[Message], Iterator[Message]]:
    """Those from the start of the newest such reply on, oldest first, and the ones before them."""
    found: list[Message] = []
    is_in_it = False
    for message in messages:
        if is_in_it and not message.by_model and found[0].by_model and not found[0].goes_on:
            return found, chain([message], messages)
        is_in_it |= any(message.sizes) and is_wanted(message.sizes)
        found.insert(0, message)
    return found, messages


def _earlier(db: Database, call: Json) -> Iterator[Message]:
    """Newest first."""
    for skipped in range(0, MESSAGES_SEARCHED, _AT_ONCE):
        page = db.rows(
            "SELECT role, content_json, metadata_json FROM messages"
            " WHERE session_id = ? AND created_timestamp <= ? + 1"
            f" ORDER BY created_timestamp DESC, id DESC LIMIT {_AT_ONCE} OFFSET {skipped}",
            call["session_id"],
            call["created_timestamp"],
        )
        for row in page:
            with suppress(ValueError, TypeError):  # Its tokens will be unexplained.
                blocks = mappings(from_json(row["content_json"]))
                yield Message(row["role"] == "assistant", blocks, json_in(row, "metadata_json"))
        if len(page) < _AT_ONCE:
            return


def items_in(messages: list[Message], folder: str | None, *, was_compacted: bool) -> list[Json]:
    items: list[Json] = []
    calls: dict[str | None, Json] = {}
    for message in messages:
        is_hidden = message.metadata.get("userVisible") is False
        for block in message.blocks:
            said = text(block.get("text")) or ""
            match block.get("type"):
                case "toolRequest":
                    call = mapping(mapping(block.get("toolCall")).get("value"))
                    file = None if folder is None else file_in(call.get("arguments"), folder)
                    calls[text(block.get("id"))] = names = {"tool": call.get("name"), "file": file}
                    items.append(item("tool_calls", call.get("arguments") or "", **names))
                case "toolResponse":
                    names = calls.get(text(block.get("id")), {})
                    items.append(item("tool_results", _result(block), **names))
                case "thinking" | "redactedThinking" | "reasoning":
                    items.append(item("reasoning"))
                case "image":
                    items.append(item("user"))
                case "text" if message.by_model:
                    items.append(item("assistant", said))
                case "text" if not is_hidden:
                    items += [item("user", said)] * (not _is_command(message, said))
                case "text" if was_compacted and not message.metadata.get("turnContext"):
                    items, was_compacted = [item("summary", said)], False
                case "text":
                    items.append(item("baseline", said, part="injected"))
    return within_limit(items)


def _is_command(message: Message, said: str) -> bool:
    return said.startswith("/") and message.metadata.get("agentVisible") is False


def _result(block: Json) -> object:
    result = mapping(block.get("toolResult"))
    value = result.get("value")
    parts = mappings(mapping(value).get("content") or value)
    if any(part.get("type") == "image" for part in parts):
        return None
    # A tool may add a copy of its output for the person.
    audiences = (mapping(part.get("annotations")).get("audience") for part in parts)
    shown = (part for part, to in zip(parts, audiences, strict=True) if to != ["user"])
    return "".join(text(part.get("text")) or "" for part in shown) or result.get("error") or ""
