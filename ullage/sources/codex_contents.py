"""What enters Codex's context between one request and the next."""

import json
from contextlib import suppress

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.items import file_in, item, sealed, short_id, within_limit
from ullage.wire import MAX_ITEMS, MAX_NAME_LENGTH, OF_A_REPLY

REMEMBERED = 50
"""Tool calls that await their results, and turns that the person may roll back."""

_PARTS = {"model.base_instructions": "system_prompt", "agents_md.instructions": "memory"}
# For versions that do not say what each part of a message is.
_BEGINS_MEMORY = ("# AGENTS.md instructions", "<user_instructions>")
_BEGINS_INJECTED = ("<environment_context>", "<turn_aborted>", "<skill>", "<user_shell_command>")


class Contents:
    """Keeps its state in `saved`, which is plain JSON."""

    def __init__(self, saved: Json) -> None:
        self._saved = saved
        self._entered: list[Json] = saved.setdefault("entered", [])

    def take(self, request: str, *, own: bool) -> Json:
        """For a request whose counts have just come, most often after its reply's rows."""
        saved, entered = self._saved, self._entered
        earlier = saved.get("earlier", 0)
        replied = (n for n in range(earlier, len(entered)) if entered[n]["category"] in OF_A_REPLY)
        reply = next(replied, None)
        if saved.pop("turn_is_new", False):
            saved["counts_come_first"] = reply is None
        end = len(entered) if reply is None or saved.get("counts_come_first") else reply
        change = sealed(entered[:end], saved, request, own=own)
        del entered[:end]
        saved["earlier"] = len(entered)
        return change

    def note_instructions(self, meta: Json) -> None:
        if said := text(mapping(meta.get("base_instructions")).get("text")):
            self._entered.append(item("baseline", said, part="system_prompt"))

    def note_turn(self) -> None:
        saved = self._saved
        saved |= {"earlier": len(self._entered), "turn_is_new": True}
        before = None if saved.get("also", {}).get("afresh") else saved.get("request")
        saved["turns"] = [*saved.get("turns", ()), before][-REMEMBERED:]

    def note_rollback(self, turns: object) -> None:
        saved, known = self._saved, self._saved.get("turns", [])
        if type(turns) is int and 0 < turns <= len(known):
            request, saved["turns"] = known[-turns], known[:-turns]
            if request and len(request) <= MAX_NAME_LENGTH and request != saved.get("request"):
                self._entered.clear()
                saved |= {"also": {"follows": request}, "request": request, "earlier": 0}

    def note_compaction(self, payload: Json) -> None:
        self._entered.clear()
        summary = text(payload.get("message"))
        for kept in mappings(payload.get("replacement_history")):
            self.note_item(kept, None, summary)
        if not any(one["category"] == "summary" for one in self._entered):
            self._entered.append(item("summary", summary))
        self._saved |= {"also": {"afresh": True}, "earlier": len(self._entered), "turns": []}

    def note_item(self, sent: Json, folder: str | None, summary: str | None = None) -> None:
        """`folder` is the project's, if files are to be named."""
        kind, add = text(sent.get("type")) or "", self._entered.append
        if kind == "message":
            self._note_message(sent, summary)
        elif kind == "reasoning":
            add(item("reasoning"))
        elif kind in ("compaction", "compaction_summary"):
            add(item("summary"))
        elif kind in ("additional_tools", "tool_search_output"):
            for tool in mappings(sent.get("tools")):
                add(item("baseline", tool, part="tool_definitions", tool=tool.get("name")))
        elif kind.endswith("_call"):
            self._note_call(sent, kind, folder)
        elif kind.endswith("_output"):
            self._note_output(sent)
        if len(self._entered) > 2 * MAX_ITEMS:
            self._entered[:] = within_limit(self._entered)
            self._saved["earlier"] = len(self._entered)

    def note_inner_call(self, done: Json, folder: str | None) -> None:
        """Newer models call every tool from a script, and only these rows tell which."""
        inner: Json = {}
        if done.get("type") == "McpToolCall":
            inner = {"tool": f"mcp__{text(done.get('server'))}__{text(done.get('tool'))}"}
        elif folder is not None and len(commands := mappings(done.get("parsed_cmd"))) == 1:
            inner = {"file": file_in(commands[0], folder)}
        if done.get("type") in ("McpToolCall", "CommandExecution", "FileChange"):
            # With several, the one output cannot be given to any of them.
            self._saved["inner"] = {} if "inner" in self._saved else inner

    def _note_message(self, message: Json, summary: str | None) -> None:
        labels = mapping(message.get("internal_chat_message_metadata_passthrough"))
        kinds, parts = labels.get("content_item_kinds"), mappings(message.get("content"))
        if not (isinstance(kinds, list) and len(kinds) == len(parts)):
            kinds = [None] * len(parts)
        for part, kind in zip(parts, kinds, strict=True):
            said = text(part.get("text"))
            category, of_baseline = _judged(message.get("role"), text(kind), said or "", summary)
            if of_baseline == "system_prompt":  # The file's first row has it too.
                self._entered[:] = [one for one in self._entered if one.get("part") != of_baseline]
                self._saved["earlier"] = min(self._saved.get("earlier", 0), len(self._entered))
            is_text = said or "text" in part
            self._entered.append(item(category, said or "" if is_text else None, part=of_baseline))

    def _note_call(self, call: Json, kind: str, folder: str | None) -> None:
        tool = text(call.get("name")) or kind.removesuffix("_call")
        if (space := text(call.get("namespace")) or "").startswith("mcp__"):
            tool = f"{space.removesuffix('__')}__{tool}"
        given = call.get("arguments") or call.get("input") or call.get("action") or ""
        names: Json = {"tool": tool}
        if folder is not None:
            with suppress(ValueError, TypeError, RecursionError):
                names["file"] = file_in(json.loads(given), folder)
        self._entered.append(item("tool_calls", given, **names))
        calls = self._saved.setdefault("calls", {})
        calls[short_id(call.get("call_id")) or ""] = names
        if len(calls) > REMEMBERED:
            del calls[next(iter(calls))]

    def _note_output(self, sent: Json) -> None:
        output, call = sent.get("output"), short_id(sent.get("call_id")) or ""
        names = self._saved.get("calls", {}).pop(call, {})
        inner = {key: name for key, name in self._saved.pop("inner", {}).items() if name}
        names = names | inner if names.get("tool") == "exec" else inner | names
        parts = mappings(output)
        said = "".join(text(part.get("text")) or "" for part in parts) if parts else output or ""
        is_all_text = all("text" in part for part in parts)
        self._entered.append(item("tool_results", said if is_all_text else None, **names))


def _judged(
    role: object, kind: str | None, said: str, summary: str | None
) -> tuple[str, str | None]:
    """A part of a message: its category, and which part of the baseline it is."""
    if role == "assistant":
        return "assistant", None
    if kind == "compaction.summary" or (summary and said.endswith(summary)):
        return "summary", None
    if kind and kind != "unknown":
        return (
            ("user", None)
            if kind.startswith("user.")
            else ("baseline", _PARTS.get(kind, "injected"))
        )
    if said.startswith(_BEGINS_MEMORY):
        return "baseline", "memory"
    is_typed = role == "user" and not said.startswith(_BEGINS_INJECTED)
    return ("user", None) if is_typed else ("baseline", "injected")
