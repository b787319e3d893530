"""What enters a context between two readings, as far as the editor is shown it. No text is kept."""

from dataclasses import dataclass, field

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.acp import fields
from ullage.sources.items import file_in, item, within_limit
from ullage.wire import MAX_ITEMS, MAX_TOKENS, OF_A_REPLY, UNKNOWN_REQUEST

REMEMBERED = 100
"""Tool calls that await their results."""

_AGENTS_THAT_LEAVE_OUT_THE_REPLY = ("opencode", "qwen-code")


@dataclass(slots=True)
class Contents:
    goes_on: bool = False
    """The session was loaded or copied, so it holds more than has been seen here."""
    _entered: list[Json] = field(default_factory=list)
    _calls: dict[str, Json] = field(default_factory=dict)

    def see_prompt(self, params: Json) -> None:
        for block in mappings(params.get("prompt")):
            said = _text_of(block)
            if not (said or "").startswith("/"):
                self._add(item("user", said))

    def see_update(self, update: Json, folder: str | None) -> None:
        """`folder` is the project's, if files are to be named."""
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._add_chunk("assistant", _text_of(mapping(update.get("content"))))
            case "agent_thought_chunk":
                self._add_chunk("reasoning", _text_of(mapping(update.get("content"))))
            case "tool_call" | "tool_call_update" if key := text(update.get("toolCallId")):
                self._see_call(key, update, folder)

    def see_compaction(self) -> None:
        self._entered[:] = [one for one in self._entered if one["category"] == "user"]

    def take(self, agent: str | None) -> Json:
        """For a reading that differs from the last one."""
        of_reply = [one["category"] in OF_A_REPLY for one in self._entered]
        end = len(of_reply)
        # A result counts only once the model has been called again, which its next words show.
        while any(of_reply) and not of_reply[end - 1]:
            end -= 1
        if (agent or "").casefold() in _AGENTS_THAT_LEAVE_OUT_THE_REPLY:
            while end and of_reply[end - 1]:
                end -= 1
        change: Json = {"items": within_limit(map(dict, self._entered[:end]))}
        del self._entered[:end]
        if self.goes_on:
            change["follows"], self.goes_on = UNKNOWN_REQUEST, False
        return change

    def _add_chunk(self, category: str, said: str | None) -> None:
        if not said:
            return
        chunk, last = item(category, said), self._entered[-1] if self._entered else {}
        if last.get("category") == category:
            for key in ("size", "estimate"):
                last[key] = min(last.get(key, 0) + chunk[key], MAX_TOKENS)
        else:
            self._add(chunk)

    def _see_call(self, key: str, update: Json, folder: str | None) -> None:
        if key not in self._calls:
            self._calls[key] = item("tool_calls", "", tool=fields.tool_name(update))
            self._add(self._calls[key])
            if len(self._calls) > REMEMBERED:
                del self._calls[next(iter(self._calls))]
        call = self._calls[key]
        if given := update.get("rawInput"):
            call |= item(
                "tool_calls", given, file=None if folder is None else file_in(given, folder)
            )
        if update.get("status") in ("completed", "failed"):
            del self._calls[key]
            self._add(
                item("tool_results", _result(update), tool=call.get("tool"), file=call.get("file"))
            )

    def _add(self, one: Json) -> None:
        self._entered.append(one)
        if len(self._entered) > 2 * MAX_ITEMS:
            self._entered[:] = within_limit(self._entered)


def _text_of(block: Json) -> str | None:
    """None for an image or the like."""
    return text(block.get("text") or mapping(block.get("resource")).get("text") or block.get("uri"))


def _result(update: Json) -> object:
    """None where the editor is not shown it, as with a terminal's output."""
    shown = [_text_of(mapping(one.get("content"))) for one in mappings(update.get("content"))]
    return "".join(filter(None, shown)) if shown and all(shown) else update.get("rawOutput") or None
