"""One Qwen Code chat, or a subagent's file.

A request has a telemetry row, then an assistant's row. Only the first covers subagents and
summaries, and only the second gives the window. Whichever comes first is counted.
"""

from dataclasses import dataclass, field
from typing import ClassVar

from ullage.json_fields import Json, mapping, mappings, text, tokens
from ullage.names import digest, joined
from ullage.sources.records.chat_contents import ChatContents
from ullage.sources.records.conversation import Conversation, counts, id_in, name_in
from ullage.sources.records.parser import nudged

_IN_TELEMETRY = (
    "input_token_count",
    "output_token_count",
    "total_token_count",
    "cached_content_token_count",
    "thoughts_token_count",
)
_IN_REPLY = (
    "promptTokenCount",
    "candidatesTokenCount",
    "totalTokenCount",
    "cachedContentTokenCount",
    "thoughtsTokenCount",
)
_MAIN_PROMPT = "########"
_COMPRESSED = 1
_IS_AUTOMATIC = {"manual": False, "token_limit": True, "image_overflow": True, "auto": True}
_REMEMBERED = 16


@dataclass(kw_only=True)
class Qwen(Conversation):
    store_name = "Qwen Code"
    agent = "qwen-code"
    marks: ClassVar = (b'"parts"', b'"systemPayload"', b'"usageMetadata"')

    root: str = ""
    """The session that its rows name, which in a subagent's file is the parent."""
    subagent: str = ""
    model: str | None = None
    unpaired: list[Json] = field(default_factory=list)
    """Requests that have had one of their two rows."""
    subagents: list[str] = field(default_factory=list)
    copied_until: str = ""
    has_failed: bool = False
    """Its last call did, with an error that Qwen Code tries again after."""

    @staticmethod
    def recognises(record: Json) -> bool:
        """Its rows have the same frame as Claude Code's, around other contents."""
        has_parts = isinstance(mapping(record.get("message")).get("parts"), list)
        is_own = has_parts or "systemPayload" in record or "usageMetadata" in record
        return is_own and "sessionId" in record and "type" in record

    def feed(self, record: Json) -> None:
        if not self.recognises(record):
            return
        if not self.session:
            self._identify(record)
        self.folder = self.folder or text(record.get("cwd")) or ""
        self.branch = text(record.get("gitBranch")) or self.branch
        payload = mapping(record.get("systemPayload"))
        kind = record.get("subtype") if record["type"] == "system" else record["type"]
        if kind == "custom_title":
            self.title = text(payload.get("customTitle")) or ""
        elif record.get("forkedFrom"):
            self._copy(record, mapping(payload.get("uiEvent")))
        else:
            self._read(kind, record, payload)
        self._note_contents(kind, record, payload)

    def abandon_turn(self) -> None:
        self._end_turn(self.latest, "failed" if self.has_failed else "cancelled")

    @property
    def _contents(self) -> ChatContents:
        return ChatContents(self.contents, self.files_within)

    def _note_contents(self, kind: object, record: Json, payload: Json) -> None:
        is_command = kind == "user" and _typed(record).startswith("/")
        if kind in ("user", "assistant", "tool_result") and not is_command:
            self._contents.note_message(_parts(record), by_model=kind == "assistant")
        elif kind == "chat_compression" and _has_compressed(mapping(payload.get("info"))):
            self._contents.note_summary(mappings(payload.get("compressedHistory")))

    def _identify(self, record: Json) -> None:
        root, subagent = id_in(record, "sessionId"), name_in(record, "agentId")
        self.root, self.subagent = root, subagent or ""
        # A subagent's id is made from a tool call's, and is unique only within its session.
        self.session = joined(root, subagent) if subagent else root
        self.links = {"parent": root} if subagent else {}

    def _read(self, kind: object, record: Json, payload: Json) -> None:
        match kind:
            case "user" if not (_typed(record).startswith("/") or record.get("subtype")):
                self._prompt(self._begin(record))
            case "assistant":
                self._reply(record)
            case "ui_telemetry":
                self._telemetry(record, mapping(payload.get("uiEvent")))
            case "session_model" if self.opened:
                self._name(self._time_of(record), model=name_in(payload, "modelId"))
            case "chat_compression" if self.opened:
                self._compress(mapping(payload.get("info")), self._time_of(record))

    def _begin(self, record: Json) -> str:
        at = self._time_of(record)
        # A fork inherits what its origin had up to the time of its `open`.
        self._open(nudged(self.copied_until, 1) if self.copied_until else at)
        return at

    def _telemetry(self, record: Json, event: Json) -> None:
        name, subagent = event.get("event.name"), name_in(event, "subagent_id")
        is_main = _is_of_a_prompt(event) and not subagent
        if name == "qwen-code.api_error" and is_main:
            at, status = self._time_of(record), event.get("status_code")
            self.has_failed = True
            if self.opened:
                self._refused([event.get("error"), event.get("error_message")], at)
            if isinstance(status, int) and 400 <= status < 500 and status != 429:
                self._finish(at, "failed")
        elif name == "qwen-code.api_response" and (used := _counts(event, _IN_TELEMETRY)):
            model, at = name_in(event, "model"), self._begin(record)
            if subagent and subagent != self.subagent:
                self._count_subagent(subagent, model, used, at)
            elif not self._take_twin("assistant", used):
                is_main |= bool(subagent)
                if is_main:
                    self._work(at)
                    self._name(at, model=model)
                self._count(record, {"model": model, **used, "context": is_main}, at)

    def _reply(self, record: Json) -> None:
        used = _counts(mapping(record.get("usageMetadata")), _IN_REPLY)
        model, window = name_in(record, "model") or self.model, tokens(record, "contextWindowSize")
        at, self.has_failed = self._begin(record), False
        self._note_reply(record)
        self._work(at)
        self._name(at, model=model, agent_size=window)
        if not any("functionCall" in part for part in _parts(record)):
            self._finish(at)
        if used and not (twin := self._take_twin("system", used)):
            self._count(record, {"model": model, **used, "context": True}, at)
        elif used and twin and not twin["context"]:
            self._emit("usage_update", at, used=used["input"] + used["output"])

    def _count(self, record: Json, call: Json, at: str) -> None:
        key = self._key_in(self.subagent, call) if self.subagent else id_in(record, "uuid")
        self._await_twin(record, call)
        change = self._contents.take(key) if call["context"] else {}
        self._spent({"request": key, **call, **change}, at)

    def _count_subagent(self, subagent: str, model: str | None, used: Json, at: str) -> None:
        session = joined(self.root, subagent)
        if subagent not in self.subagents:
            self.subagents = [*self.subagents, subagent][-_REMEMBERED:]
            self._announce(session, at, parent=self.root, model=model)
        self._spent({"request": self._key_in(subagent, used), "model": model, **used}, at, session)

    def _key_in(self, subagent: str, used: Json) -> str:
        """Its own file and its parent's share no id for a call, but each prompt is longer."""
        return f"qwen-{digest(self.root, subagent, used['input'], used['output'])}"

    def _await_twin(self, record: Json, call: Json) -> None:
        self.unpaired = [*self.unpaired, {"type": record["type"], **call}][-_REMEMBERED:]

    def _take_twin(self, kind: str, used: Json) -> Json | None:
        wanted = (kind, used["input"], used["output"])
        for one in reversed(self.unpaired):
            if (one["type"], one["input"], one["output"]) == wanted:
                self.unpaired.remove(one)
                return one
        return None

    def _copy(self, record: Json, event: Json) -> None:
        """A fork's copy keeps the row's id and its time, so it restores the origin's request."""
        origin, at = id_in(mapping(record["forkedFrom"]), "sessionId"), self._time_of(record)
        if self.subagent or self.opened or origin == self.session:
            return
        if not self.links:
            self._announce(origin, at)
        self.links, self.copied_until = {"forked_from": origin}, max(self.copied_until, at)
        if event.get("event.name") == "qwen-code.api_response" and not event.get("subagent_id"):
            used, model, other = _counts(event, _IN_TELEMETRY), name_in(event, "model"), "assistant"
        else:
            used = _counts(mapping(record.get("usageMetadata")), _IN_REPLY)
            model, other = name_in(record, "model"), "system"
        if used and not self._take_twin(other, used):
            call = {"request": id_in(record, "uuid"), "model": model, **used}
            if other == "system" or _is_of_a_prompt(event):
                call |= self._contents.take(call["request"], own=False)
            self._restore(origin, call, at)
            self._await_twin(record, {**used, "context": True})

    def _compress(self, info: Json, at: str) -> None:
        if _has_compressed(info):
            before, after = (tokens(info, f"{n}TokenCount") or None for n in ("original", "new"))
            automatic = _IS_AUTOMATIC.get(text(info.get("triggerReason")) or "")
            self._emit("compaction", at, before=before, after=after, automatic=automatic)


def _is_of_a_prompt(event: Json) -> bool:
    return _MAIN_PROMPT in (text(event.get("prompt_id")) or "")


def _has_compressed(info: Json) -> bool:
    return bool(info.get("compressionStatus", _COMPRESSED) == _COMPRESSED)


def _parts(record: Json) -> list[Json]:
    return mappings(mapping(record.get("message")).get("parts"))


def _typed(record: Json) -> str:
    return next((text(part.get("text")) or "" for part in _parts(record)), "")


def _counts(given: Json, names: tuple[str, ...]) -> Json | None:
    """Whether the output holds the thoughts depends on the provider. The total holds them."""
    asked, said, total, read, thought = (tokens(given, name) for name in names)
    taken = max(said, total - asked) if asked else said
    return counts(asked, taken, read, thought=min(thought, taken)) if asked or taken else None
