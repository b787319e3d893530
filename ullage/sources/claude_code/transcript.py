"""Claude Code's transcripts: a session's own file, a subagent's, and the record of helper calls."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ullage.json_fields import Json, folder_name, mapping, mappings, text, tokens
from ullage.sources.claude_code import counter
from ullage.sources.claude_code.contents import Contents
from ullage.sources.claude_code.fields import AGENT, provider_of
from ullage.sources.claude_code.quotas import refusal_in
from ullage.sources.claude_code.replies import MAX_SPEAKERS, Replies
from ullage.sources.claude_code.usage import calls_in, has_counts
from ullage.sources.items import item
from ullage.sources.records.parser import TranscriptParser, nudged, required
from ullage.wire import LONG_CONTEXT, UUID_PATTERN

RECORDS_COMPACTION_CALLS = (2, 1, 358)
"""The earliest version that is known to."""

_HELPERS = "model-calls"
_MARKS_OF_OTHERS = ("agentId", "forkedFrom", "requestSessionId")
_SESSION_ID = re.compile(UUID_PATTERN)
_ENDS_TURN = ("end_turn", "stop_sequence", "refusal")
_SYNTHETIC = "<synthetic>"
_NO_BRANCH = "HEAD"
_INTERRUPTED = "[Request interrupted"
_IS_AUTOMATIC = {"auto": True, "manual": False}
_NO_ANSWER = ("tool_use", "thinking", "redacted_thinking")


@dataclass
class ClaudeCode(TranscriptParser):
    store_name = "ClaudeCode"
    marker = b'"sessionId"'

    parent: str | None = None
    opened: bool = False
    model: str = ""
    size: int | None = None
    """Only in older bookmarks."""
    chosen_model: str = ""
    """With the `[1m]` that replies leave out."""
    prompted_at: str = ""
    """A prompt that has no reply yet."""
    first_prompt: Json = field(default_factory=dict)
    """Kept back, since in a fork it may prove to be a copy."""
    last_said: list[object] = field(default_factory=list)
    last_call: Json = field(default_factory=dict)
    after_unrecorded_call: str | None = None
    """The request that follows a compaction whose call is missing. Empty until there is one."""
    origin: str | None = None
    copied_until: str = ""
    counter: list[int] = field(default_factory=list)
    counter_began: float = 0
    counted_at: str = ""
    counter_by_model: dict[str, Json] = field(default_factory=dict)
    replies: dict[str, Json] = field(default_factory=dict)
    """Kept by `Replies`."""
    subagents: list[str] = field(default_factory=list)
    """Those lately opened from `progress` rows."""
    answered: bool = False
    """The turn's latest row is the model's, and calls no tool."""
    title_is_chosen: bool = False
    last_change: Json = field(default_factory=dict)
    """What entered the context before `last_call`."""
    chosen_at_reply: str = ""
    """`chosen_model` at the latest reply."""

    @staticmethod
    def recognises(record: Json) -> bool:
        return "sessionId" in record and "type" in record

    def feed(self, record: Json) -> None:
        if not self.session and self.recognises(record):
            self._identify(record)
        self.folder = self.folder or text(record.get("cwd")) or ""
        contents = (
            None if record.get("isSidechain") and not self.parent else Contents(self.contents)
        )
        match record.get("type"):
            case "assistant":
                self._reply(record, contents)
                if contents and mapping(record.get("message")).get("model") != _SYNTHETIC:
                    contents.note_reply(record, self.files_within)
            case "api-request-shape" if contents:
                contents.note_shape(record)
            case "user":
                if contents:
                    contents.note_user_row(record)
                self._user_row(record)
            case "progress":
                self._progress(record, mapping(record.get("data")))
            case "attachment":
                self._attachment(record, attachment := mapping(record.get("attachment")))
                if contents:
                    contents.note_attachment(record, attachment)
            case "system":
                if contents and record.get("subtype") == "compact_boundary":
                    contents.note_compaction(mapping(record.get("compactMetadata")))
                elif contents and record.get("subtype") == "microcompact_boundary":
                    contents.note_clearing(mapping(record.get("microcompactMetadata")))
                self._notice(record)
            case "custom-title" | "ai-title" if self._owner(record) == self.session:
                if chosen := text(record.get("customTitle")):
                    self.title, self.title_is_chosen = chosen, True
                elif not self.title_is_chosen:
                    self.title = text(record.get("aiTitle")) or self.title
            case "cost-state" if self.opened and not self.parent:
                self._count(record)

    def _identify(self, record: Json) -> None:
        session, agent = required(record, "sessionId"), text(record.get("agentId"))
        # An older fork's copies keep the origin's id, so the file's name is the better guide.
        if _SESSION_ID.fullmatch(self.stem):
            self.session = self.stem
        elif agent or self.stem.startswith("agent-"):
            own = agent or self.stem.removeprefix("agent-")
            self.session, self.parent = (session, None) if own == _HELPERS else (own, session)
        else:
            self.session = session

    def _owner(self, record: Json) -> str:
        if (agent := text(record.get("agentId"))) and agent != _HELPERS:
            return agent
        copied_from = mapping(record.get("forkedFrom")).get("sessionId")
        owner = text(record.get("requestSessionId") or copied_from)
        if self.parent:
            return self.session if owner in (None, self.parent) else owner or self.session
        return owner or text(record.get("sessionId")) or self.session

    def _is_own(self, record: Json) -> bool:
        """Notes, on the way, how far a fork's copied history reaches."""
        if record.get("isSidechain") and not self.parent:
            return False
        if record.get("sessionId") == self.session and record.keys().isdisjoint(_MARKS_OF_OTHERS):
            return True
        if (owner := self._owner(record)) == self.session:
            return True
        if not self.opened:
            self.origin = text(mapping(record.get("forkedFrom")).get("sessionId")) or owner
            self.copied_until = max(self.copied_until, self._time_of(record))
            self.prompted_at = ""
        return False

    def _user_row(self, record: Json) -> None:
        is_prompt = _is_prompt(record, said := _typed(record))
        Replies(self.replies).note_user_row(record, is_prompt=is_prompt)
        if not self._is_own(record):
            return
        if "gitBranch" in record and not self.parent:
            branch = text(record["gitBranch"]) or ""
            self.branch = "" if branch == _NO_BRANCH else branch
        if said is None:
            self.answered = False
        elif said.startswith(_INTERRUPTED):
            self._end_turn(self._time_of(record), "cancelled")
        elif is_prompt:
            self.prompted_at = self._time_of(record)
            # Other rows of this shape are commands, which may call no model.
            if self.opened and "permissionMode" in record:
                self._start_turn(self.prompted_at)
            elif "permissionMode" in record:
                self.first_prompt = {"cwd": folder_name(record.get("cwd"))}

    def pause(self) -> None:
        if self.first_prompt and self.prompted_at and not self.opened:
            self._open(self.first_prompt, self.prompted_at, self.session, parent=self.parent)
            self._start_turn(self.prompted_at)

    def abandon_turn(self) -> None:
        self._end_turn(self.latest, self._unmarked_end())

    def _unmarked_end(self) -> str:
        """Older versions do not mark a turn's end, but an answer with nothing after it is one."""
        return "completed" if self.answered else "cancelled"

    def _start_turn(self, at: str) -> None:
        # Older versions do not say when a reply is the turn's last.
        self._end_turn(at, "completed")
        self._begin_turn(at)
        self.prompted_at, self.answered = "", False

    def _reply(self, record: Json, contents: Contents | None) -> None:
        message, replies = mapping(record.get("message")), Replies(self.replies)
        said = [message.get("id"), message.get("stop_reason"), message.get("usage")]
        if said == self.last_said and not self.origin and not replies.begins_another(record):
            if self._is_own(record):  # Another block of the same reply.
                self.answered = _is_answer(message)
            return
        own = self._is_own(record)
        if message.get("model") == _SYNTHETIC:
            if own:
                self.pause()
                if record.get("isApiErrorMessage"):
                    self._api_error(record, [record.get("errorDetails"), message.get("content")])
                    self._end_turn(self._time_of(record), "failed", **refusal_in(record))
                self._end_turn(self._time_of(record), self._unmarked_end())
            return
        if own and not (self.has_usage or record.get("isApiErrorMessage")):
            self._note_reply(record)
            self.usage_is_due |= bool(message.get("stop_reason"))
        if not has_counts(message.get("usage")):
            return  # A fork zeroes the message that a compaction preserved.
        calls, began = replies.add(record)
        at = self._time_of(record)
        if not calls:
            return
        call = calls[-1]
        if self.after_unrecorded_call == "":
            self.after_unrecorded_call = call["request"]
        if call["request"] == self.after_unrecorded_call:
            call["lower_bound"] = True
        if contents and call["request"] != self.contents.get("request"):
            self.last_change = contents.take(call["request"], own=own)
        if call != self.last_call or len(calls) > 1:
            calls[-1] = call | self.last_change if contents else call
            (self._request if own else self._copy)(record, calls, began)
        self.last_call, self.last_said = call, said
        if own:
            self.answered = _is_answer(message)
            if message.get("stop_reason") in _ENDS_TURN:
                self._end_turn(at, "completed")

    def _api_error(self, record: Json, error: object) -> None:
        """A switch shows only with a reply, so a refusal just after one names its own model."""
        is_new = not self.opened or self.chosen_at_reply not in ("", self.chosen_model)
        if self.opened or self.in_turn:
            self._refused(error, self._time_of(record), (is_new and self.chosen_model) or None)

    def _request(self, record: Json, calls: list[Json], at: str) -> None:
        key = calls[-1]["request"]
        if key != self.last_call.get("request"):
            self._name(record, calls[-1], at)
            if self.prompted_at or not self.in_turn:
                self._start_turn(min(self.prompted_at or at, at))
        elif self.events and self.events[-1].get("request") == key:
            self.events.pop()  # An earlier block's counts, which have since grown.
        for call in calls:
            self._spent(call, at)

    def _progress(self, record: Json, data: Json) -> None:
        """A subagent's row, which its own file holds too if there is one."""
        agent, replies = text(data.get("agentId")), Replies(self.replies)
        row = {"timestamp": record.get("timestamp"), **mapping(data.get("message"))}
        row["agentId"] = agent or text(record.get("parentToolUseID")) or "progress"
        message = mapping(row.get("message"))
        if row.get("type") == "user":
            replies.note_user_row(row, is_prompt=_is_prompt(row, _typed(row)))
        if row.get("type") != "assistant" or not has_counts(message.get("usage")):
            return
        calls, at = replies.add(row)
        owner = self._owner(record)
        if calls and agent and agent not in (self.session, *self.subagents):
            model = calls[-1]["model"]
            names = {"provider": provider_of(model or ""), "model": model}
            self._open(record, at, agent, parent=self.parent or owner, **names)
            self.subagents = [*self.subagents, agent][-MAX_SPEAKERS:]
        for call in calls:
            self._spent(call if agent else call | {"context": False}, at, agent or owner)

    def _name(self, record: Json, call: Json, at: str) -> None:
        replying, self.chosen_at_reply = call["model"] or "", self.chosen_model
        chosen = text(record.get("requestedModel")) or self.chosen_model
        stock = chosen.removesuffix(LONG_CONTEXT)
        long = stock != chosen and (replying.startswith(stock) or not stock.startswith("claude-"))
        model = replying + LONG_CONTEXT if long and replying else replying
        if self.opened and model == self.model:
            return
        names = {"provider": provider_of(model), "model": model or None}
        if not self.opened:
            links = {"parent": self.parent, "forked_from": None if self.parent else self.origin}
            began = nudged(self.copied_until, 1) if self.origin else self.prompted_at or at
            self._open(record, began, self.session, **names, **links)
        else:
            self._emit("configure", at, self.session, **names)
        self.opened, self.model = True, model

    def _open(self, record: Json, at: str, session: str, **values: object) -> None:
        self._emit(
            "open", at, session, agent=AGENT, project=folder_name(record.get("cwd")), **values
        )

    def _copy(self, record: Json, calls: list[Json], at: str) -> None:
        owner = self._owner(record)
        if not (
            self.events and self.events[-1]["session"] == owner and "requests" in self.events[-1]
        ):
            parent = self.session if record.get("agentId") and not self.parent else None
            self._open(record, at, owner, parent=parent)
        for call in calls:
            self._restore(owner, call, at)

    def _attachment(self, record: Json, attachment: Json) -> None:
        if attachment.get("type") == "model" and self._owner(record) in (self.session, self.origin):
            self.chosen_model = text(mapping(attachment.get("identity")).get("modelId")) or ""
        elif attachment.get("type") == "model_call":
            self.model = text(mapping(attachment.get("sent")).get("model")) or self.model
            came = mapping(attachment.get("came"))
            if has_counts(came.get("usage")):
                key = text(came.get("requestId")) or required(record, "uuid")
                model, at = self.model.removesuffix(LONG_CONTEXT) or None, self._time_of(record)
                calls = calls_in(came["usage"], key, model)
                if attachment.get("source") == "compact":  # The context, and how to summarise it.
                    calls[-1]["items"] = [item("baseline", part="injected")]
                for call in calls:
                    self._spent(call | {"context": False}, at)

    def _notice(self, record: Json) -> None:
        subtype = record.get("subtype")
        if subtype == "compact_boundary":
            version = tuple(map(int, re.findall(r"\d{1,9}", str(record.get("version")))))
            if version < RECORDS_COMPACTION_CALLS:
                self.after_unrecorded_call = ""
            # Before its first request, a fork holds only its origin's compactions.
            if self._is_own(record) and self.opened:
                sizes = mapping(record.get("compactMetadata"))
                before, after = (
                    tokens(sizes, name) or None for name in ("preTokens", "postTokens")
                )
                self._emit("compaction", self._time_of(record), before=before, after=after)
                # Outside its id, which earlier releases made without it.
                if (trigger := text(sizes.get("trigger"))) in _IS_AUTOMATIC:
                    self.events[-1]["automatic"] = _IS_AUTOMATIC[trigger]
        elif subtype == "turn_duration" and self._is_own(record):
            self._end_turn(self._time_of(record), "completed")

    def _count(self, record: Json) -> None:
        """Its own counter also holds the calls, for titles and the like, that have no row."""
        models = counter.by_model(record)
        counts, began = counter.summed(models), counter.whole(record.get("startTime")) / 1000
        if not 0 < began < 2**32:
            return
        since, before, models_before = self.counted_at, self.counter, self.counter_by_model
        if began != self.counter_began:
            since = datetime.fromtimestamp(began, UTC).isoformat(timespec="microseconds")
            # A counter older than the fork holds the origin's usage too, by an unknown amount.
            models_before = models if since < max(self.copied_until, self.counted_at) else {}
            before = counter.summed(models_before)
        rise = [n - was for n, was in zip(counts, before, strict=True)]
        if min(rise) >= 0 and any(rise):
            totals = {"requests": 0, **counter.as_totals(rise)}
            each = counter.rises(models, models_before, rise)
            self._emit("aggregate", self.latest, since=since, totals=totals, models=each)
        if any(rise) or began != self.counter_began:
            self.counted_at = nudged(max(self.latest, self.counted_at), 1)
        self.counter, self.counter_by_model, self.counter_began = counts, models, began


def _typed(row: Json) -> str | None:
    """How a user's row begins. None for a tool's result."""
    content = mapping(row.get("message")).get("content")
    for block in content if isinstance(content, list) else ():
        if isinstance(block, dict):
            return None if block.get("type") == "tool_result" else text(block.get("text")) or ""
    return text(content) or ""


def _is_prompt(row: Json, said: str | None) -> bool:
    if said is None or said.startswith(_INTERRUPTED):
        return False
    return not (row.get("isMeta") or row.get("isCompactSummary"))


def _is_answer(message: Json) -> bool:
    if message.get("stop_reason") == "tool_use":
        return False
    return all(last.get("type") not in _NO_ANSWER for last in mappings(message.get("content"))[-1:])
