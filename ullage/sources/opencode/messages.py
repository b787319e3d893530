"""One opencode session's messages. Each of the assistant's is one request."""

from collections.abc import Iterator
from dataclasses import dataclass

from ullage.json_fields import Json, mapping, text, tokens
from ullage.sources.items import file_in, item, within_limit
from ullage.sources.records.conversation import (
    Conversation,
    cost_in,
    counts,
    id_in,
    moment_in,
    name_in,
)

_GOES_ON = (None, "tool-calls", "unknown")


@dataclass(kw_only=True)
class Opencode(Conversation):
    store_name = "opencode"
    agent = "opencode"

    created: str = ""
    newest: str = ""
    """When its latest message was begun."""

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("role") in ("user", "assistant")

    def feed(self, record: Json) -> None:
        """Takes a message's `data`, with its `id` and the parts that `entered` before it.

        An unfinished reply comes again.
        """
        times = mapping(record.get("time"))
        began = moment_in(times, "created", 1000)
        ended = moment_in(times, "completed", 1000) if times.get("completed") else began
        named = mapping(record.get("model")) if record["role"] == "user" else record
        names = {"provider": name_in(named, "providerID"), "model": name_in(named, "modelID")}
        is_summary, is_newest = record.get("summary") is True, began >= self.newest
        self._open(self.created)
        self.newest, self.latest = max(self.newest, began), max(self.latest, ended)
        if is_newest and not is_summary:
            self._name(began, **names)
        if record["role"] == "user":
            self._prompt(began)
            return
        if is_newest:
            self._follow_turn(record, began, ended)
        if is_finished(record) and (used := counts_in(record)):
            call = {"request": id_in(record, "id"), **names, **used, **cost_in(record)}
            if not is_summary and (parts := record.get("entered")) is not None:
                listed = (one for part in parts for one in _items_of(part, self.files_within))
                call["items"] = within_limit(listed)
            self._spent(call | {"context": not is_summary}, began)
            if is_summary and not record.get("error"):
                self._emit("compaction", ended)

    def _follow_turn(self, reply: Json, began: str, ended: str) -> None:
        error = mapping(reply.get("error"))
        self._work(began)
        if error:
            self._refused(error, ended)
            was_stopped = error.get("name") == "MessageAbortedError"
            self._finish(ended, "cancelled" if was_stopped else "failed")
        elif reply.get("finish") not in _GOES_ON:
            self._finish(ended)


def _items_of(part: Json, folder: str | None) -> Iterator[Json]:
    message, said = part["message"], text(part.get("text"))
    match part.get("type"):
        case "text" if said and not part.get("ignored"):
            if message.get("role") == "assistant":
                is_summary = message.get("summary") is True and not message.get("error")
                yield item("summary" if is_summary else "assistant", said)
            else:
                yield (
                    item("baseline", said, part="injected")
                    if part.get("synthetic")
                    else item("user", said)
                )
        case "reasoning" if message.get("summary") is not True:
            yield item("reasoning")
        # The text of an attached text file is in a synthetic part.
        case "file" if part.get("mime") not in ("text/plain", "application/x-directory"):
            yield item("user")
        case "tool":
            state = mapping(part.get("state"))
            file = None if folder is None else file_in(state.get("input"), folder)
            names = {"tool": part.get("tool"), "file": file}
            yield item("tool_calls", state.get("input") or "", **names)
            result = state.get("output") or state.get("error") or ""
            yield item("tool_results", None if state.get("attachments") else result, **names)


def is_finished(reply: Json) -> bool:
    """Its counts are written with its `finish`, and a process may be killed just after that."""
    return bool(mapping(reply.get("time")).get("completed") or reply.get("finish"))


def counts_in(reply: Json) -> Json | None:
    given = mapping(reply.get("tokens"))
    read, written = (tokens(mapping(given.get("cache")), name) for name in ("read", "write"))
    prompt = tokens(given, "input") + read + written
    said, thought = tokens(given, "output"), tokens(given, "reasoning")
    # Older versions counted the reasoning within the output, as their total shows.
    taken = said if thought <= said and given.get("total") == prompt + said else said + thought
    return counts(prompt, taken, read, written, thought) if prompt or taken else None
