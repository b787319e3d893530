"""One Gemini CLI chat. A message is appended again, whole, each time that it changes."""

from dataclasses import dataclass, field

from ullage.json_fields import Json, mapping, mappings, text, tokens
from ullage.names import digest
from ullage.sources.records.chat_contents import ChatContents
from ullage.sources.records.conversation import Conversation, counts, id_in, name_in
from ullage.sources.records.parser import time_in

PROVIDER = "google"

_MESSAGES_REMEMBERED = 16
_COMMANDS = ("/", "?")
_NO_PROMPT = (*_COMMANDS, "<session_context>", "<hook_context>", "<state_snapshot>")


@dataclass(kw_only=True)
class Gemini(Conversation):
    store_name = "Gemini CLI"
    agent = "gemini-cli"
    marker = b'"lastUpdated"'

    under: str = ""
    """The folder that holds the file, which for a subagent is its parent's id."""
    is_subagent: bool = False
    sent: dict[str, list[int]] = field(default_factory=dict)
    """The counts of the latest replies, by id."""
    prompted_at: str = ""
    """Kept back, since a compression writes messages that look like prompts."""
    copied_until: str = ""
    is_rewriting: bool = False
    """The last reply came from no model."""
    follows_compression: bool = False
    last_change: Json = field(default_factory=dict)
    """What entered the context before the latest reply."""

    @staticmethod
    def recognises(record: Json) -> bool:
        is_header = "sessionId" in record and "projectHash" in record
        return is_header or "lastUpdated" in mapping(record.get("$set"))

    def feed(self, record: Json) -> None:
        header = mapping(record.get("$set")) or ({} if "type" in record else record)
        if not self.session:
            self._identify(header, is_message="type" in record)
        if not (self.links or self.is_subagent):  # A subagent's summary is its whole answer.
            self.title = text(header.get("summary")) or self.title
        for message in mappings(header.get("messages")):  # The whole history, written again.
            if message.get("type") == "gemini" and message.get("tokens"):
                self._reply(message)
        if "$rewindTo" in record:
            self._contents.note_rewind(text(record["$rewindTo"]))
        match record.get("type"):
            case "user":
                self._user_message(record)
            case "gemini":
                self._reply(record)
            case "error" if self.in_turn or self.prompted_at:
                self._start()
                self._refused(record.get("content"), self._time_of(record))
                self._finish(self._time_of(record), "failed")
            case "info":
                self._notice(record)
            case None if mapping(record.get("$patch")).get("removeIds") and self.is_rewriting:
                self._compress()

    def pause(self) -> None:
        self._start()
        super().pause()

    @property
    def _contents(self) -> ChatContents:
        return ChatContents(self.contents, self.files_within)

    def _identify(self, header: Json, *, is_message: bool) -> None:
        if self.under:
            self.links = {"parent": id_in(vars(self), "under")}
        if "sessionId" in header:
            self.session = id_in(header, "sessionId")
            self.is_subagent = header.get("kind") == "subagent"
            if header.get("kind") == "main":
                self.links = {}
            if isinstance(roots := header.get("directories"), list) and roots:
                is_only_a_name = not any(slash in self.folder for slash in "/\\")
                self.folder = (is_only_a_name and text(roots[0])) or self.folder
        elif is_message:
            self.session = id_in(vars(self), "stem")  # Its first line is lost.

    def _start(self) -> None:
        if at := self.prompted_at:
            self.prompted_at = ""
            self._open(at)
            self._prompt(at)

    def _user_message(self, record: Json) -> None:
        content = record.get("content")
        first = next(iter(mappings(content)), {"text": content})
        is_prompt = "functionResponse" not in first
        said = (text(first.get("text")) or "").lstrip()
        if not said.startswith(_COMMANDS):
            self._contents.note_prompt(text(record.get("id")))
            self._contents.note_message(content, by_model=False)
        if is_prompt and not said.startswith(_NO_PROMPT):
            at = self._time_of(record)
            self.prompted_at = at if at >= self.copied_until else ""

    def _reply(self, record: Json) -> None:
        at, key, model = self._time_of(record), id_in(record, "id"), name_in(record, "model")
        used = _counts(mapping(record.get("tokens")))
        size = [used["input"], used["output"]]
        self.is_rewriting = not (model or any(size))
        if self.is_rewriting or at < self.copied_until:
            self.prompted_at = ""
            self._contents.note_message(_parts_of(record), by_model=True)
            return
        is_new = key not in self.sent and at >= self.latest
        # Two sessions may have a message with the same id.
        request = f"gemini-{digest(self.session, key)}"
        if is_new:
            self.last_change = self._contents.take(request)
        if is_latest := is_new or key == next(reversed(self.sent), ""):
            if is_new or "reply" in self.contents:
                self._contents.restate_reply(_parts_of(record))
            self._follow_turn(record, at, is_new=is_new)
        self._open(at)
        self._note_reply(record)
        if is_new:
            self._name(at, provider=PROVIDER, model=model)
        if any(size) and size != self.sent.get(key):
            call = {"request": request, "model": model, **used}
            call |= self.last_change if is_latest else {}
            self._spent(call | {"provider": PROVIDER, "lower_bound": self.follows_compression}, at)
            self.follows_compression = False
        self.sent = dict(list((self.sent | {key: size}).items())[-_MESSAGES_REMEMBERED:])

    def _follow_turn(self, reply: Json, at: str, *, is_new: bool) -> None:
        calls = mappings(reply.get("toolCalls"))
        if is_new:
            self._start()
            self._open(at)
        if is_new or calls:
            self._work(at)
        if calls and all(call.get("status") == "cancelled" for call in calls):
            self._finish(at, "cancelled")
        elif any(c.get("name") == "complete_task" and c.get("status") == "success" for c in calls):
            self._finish(at)  # How a subagent hands back its result.
        elif reply.get("content") and not calls:
            self._finish(at)

    def _notice(self, record: Json) -> None:
        if (text(record.get("id")) or "").startswith("import-"):
            self.copied_until = time_in(record)  # `--session-file` copies another chat.
        elif (text(record.get("content")) or "").startswith("Request cancelled"):
            self._start()
            self._finish(self._time_of(record), "cancelled")

    def _compress(self) -> None:
        """The calls that wrote the summary are not in the file."""
        self.is_rewriting, self.prompted_at = False, ""
        if self.has_usage:
            self.follows_compression = True
            self._contents.note_compaction()
            self._emit("compaction", self.latest)


def _parts_of(reply: Json) -> list[Json]:
    said, calls = reply.get("content"), mappings(reply.get("toolCalls"))
    parts: list[Json] = [{"text": said}] if text(said) else mappings(said)
    if not any("functionCall" in part for part in parts):
        parts += ({"functionCall": call} for call in calls)
    return parts + [part for call in calls for part in mappings(call.get("result"))]


def _counts(given: Json) -> Json:
    parts = ("input", "tool", "output", "thoughts", "cached")
    asked, tools, said, thought, read = (tokens(given, part) for part in parts)
    return counts(asked + tools, said + thought, read, thought=thought)
