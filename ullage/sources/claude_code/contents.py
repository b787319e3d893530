"""What enters Claude Code's context between one request and the next."""

from contextlib import suppress
from typing import Any

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.items import file_in, item, sealed, short_id, within_limit
from ullage.sources.records.parser import time_in
from ullage.wire import MAX_ITEMS, MAX_NAME_LENGTH, MAX_TOKENS

REMEMBERED = 50
"""Tool calls that await their results, and prompts to which the person may rewind."""

_ADDED_BY_THE_AGENT = ("<system-reminder>", "<command-", "<local-command-", "<task-notification>")
_MEMORY = ("instructions", "nested_memory")
_NOT_TEXT = ("image", "document")


class Contents:
    """Keeps its state in `saved`, which is plain JSON."""

    def __init__(self, saved: Json) -> None:
        self._saved = saved
        self._entered: list[list[Any]] = saved.setdefault("entered", [])
        """Pairs of a row's id and an item."""

    def take(self, request: str, *, own: bool) -> Json:
        """For a request whose reply has just begun."""
        change = sealed((one for _, one in self._entered), self._saved, request, own=own)
        self._entered.clear()
        if asked_at := self._saved.pop("asked_at", None):
            change["started_at"] = asked_at
        return change

    def note_reply(self, row: Json, folder: str | None) -> None:
        """`folder` is the project's, if files are to be named."""
        message = mapping(row.get("message"))
        for block in mappings(message.get("content")):
            match block.get("type"):
                case "text":
                    self._add(row, item("assistant", text(block.get("text")) or ""))
                case "thinking" | "redacted_thinking":
                    self._add(row, item("reasoning") | _thinking_tokens(message))
                case "tool_use" | "server_tool_use" | "mcp_tool_use":
                    given = block.get("input")
                    file = None if folder is None else file_in(given, folder)
                    names = {"tool": text(block.get("name")), "file": file}
                    self._add(row, item("tool_calls", given or "", **names))
                    self._remember("calls", short_id(block.get("id")), names)

    def note_user_row(self, row: Json) -> None:
        content = mapping(row.get("message")).get("content")
        blocks = [{"type": "text", "text": content}] if text(content) else mappings(content)
        typed = False
        with suppress(ValueError):  # The request goes out as soon as the last of these is written.
            self._saved["asked_at"] = max(time_in(row), self._saved.get("asked_at", ""))
        for block in blocks:
            said = text(block.get("text")) or ""
            if block.get("type") == "tool_result":
                self._note_result(row, block)
            elif row.get("isCompactSummary"):
                self._add(row, item("summary", said))
            elif block.get("type") in _NOT_TEXT:
                self._add(row, item("user"))
            elif _is_the_agents(row, said):
                self._add(row, item("baseline", said, part="injected"))
            else:
                if not typed:
                    self._note_prompt(row)
                self._add(row, item("user", said))
                typed = True

    def note_attachment(self, row: Json, attachment: Json) -> None:
        kind = attachment.get("type")
        if kind == "deferred_tools_record":
            self._note_tools(row, mappings(attachment.get("entries")))
        for rendered in mappings(row.get("rendered")):
            content = rendered.get("content") or ""
            if kind == "queued_command":
                self._add(row, item("user", text(content)))
            else:
                part = "memory" if kind in _MEMORY else "injected"
                self._add(row, item("baseline", text(content), part=part))

    def note_shape(self, row: Json) -> None:
        """The system prompt and tools, which are written whole again on any change."""
        shape, saved = mapping(row.get("shape")), self._saved
        tools = [tool for tool in mappings(shape.get("tools")) if not tool.get("defer_loading")]
        if "request" not in saved:
            replaced = ("system_prompt", "tool_definitions")
            self._entered[:] = [
                pair for pair in self._entered if pair[1].get("part") not in replaced
            ]
            saved["tools"] = []
            system = "".join(text(part.get("text")) or "" for part in mappings(shape.get("system")))
            self._add(row, item("baseline", system, part="system_prompt"))
        elif "tools" not in saved:  # They were there all along, unrecorded.
            saved["tools"] = [text(tool.get("name")) for tool in tools]
        self._note_tools(row, tools)

    def note_compaction(self, details: Json) -> None:
        kept = mapping(details.get("preservedMessages")).get("uuids")
        rows = kept if isinstance(kept, list) else []
        self._entered[:] = [pair for pair in self._entered if pair[0] in rows]
        self._saved |= {"also": {"afresh": True}, "prompts": {}}

    def note_clearing(self, details: Json) -> None:
        if isinstance(calls := details.get("compactedToolIds"), list):
            also = self._saved.setdefault("also", {})
            cleared = [*also.get("cleared", ()), *filter(None, map(short_id, calls))]
            also["cleared"] = cleared[-MAX_ITEMS:]

    def _note_prompt(self, row: Json) -> None:
        """A prompt with the same parent as an earlier one replaces it, and all that followed."""
        parent, request = text(row.get("parentUuid")), self._saved.get("request")
        earlier = self._saved.get("prompts", {}).get(parent)
        if earlier and earlier[0] != row.get("uuid") and earlier[1] != request:
            self._entered.clear()
            request = earlier[1]
            self._saved["also"] = {"follows": request}
        if (
            request
            and len(request) <= MAX_NAME_LENGTH
            and not self._saved.get("also", {}).get("afresh")
        ):
            self._remember("prompts", parent, [text(row.get("uuid")), request])

    def _note_result(self, row: Json, block: Json) -> None:
        call, content = short_id(block.get("tool_use_id")), block.get("content")
        names = {**self._saved.get("calls", {}).pop(call, {}), "id": call}
        parts = mappings(content)
        said = text(content) or "".join(text(part.get("text")) or "" for part in parts)
        is_all_text = not any(part.get("type") in _NOT_TEXT for part in parts)
        self._add(row, item("tool_results", said if is_all_text else None, **names))

    def _note_tools(self, row: Json, tools: list[Json]) -> None:
        known = self._saved.setdefault("tools", []) if tools else []
        for tool in tools:
            if (name := text(tool.get("name"))) not in known:
                known.append(name)
                self._add(row, item("baseline", tool, part="tool_definitions", tool=name))

    def _add(self, row: Json, one: Json) -> None:
        self._entered.append([text(row.get("uuid")), one])
        if len(self._entered) > 2 * MAX_ITEMS:
            merged = within_limit(one for _, one in self._entered)
            self._entered[:] = [[None, one] for one in merged]

    def _remember(self, kind: str, key: str | None, value: object) -> None:
        if key:
            known = self._saved.setdefault(kind, {})
            known[key] = value
            if len(known) > REMEMBERED:
                del known[next(iter(known))]


def _is_the_agents(row: Json, said: str) -> bool:
    if row.get("isMeta") or row.get("rowSource") == "local":
        return True
    origin = mapping(row.get("origin")).get("kind", "human")
    return origin != "human" or said.startswith(_ADDED_BY_THE_AGENT)


def _thinking_tokens(message: Json) -> Json:
    """Needed if a compaction keeps this reply. The block's text is no guide."""
    counted = mapping(mapping(message.get("usage")).get("output_tokens_details"))
    tokens = counted.get("thinking_tokens")
    return {"estimate": tokens} if type(tokens) is int and 0 < tokens <= MAX_TOKENS else {}
