"""Claude Code's transcripts: a session's own file, a subagent's, and the record of helper calls."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ullage.json_fields import Json, folder_name, mapping, mappings, text, tokens
from ullage.sources.records.parser import TranscriptParser, nudged, required

AGENT = "claude-code"
RECORDS_COMPACTION_CALLS = (2, 1, 358)
"""The earliest version that is known to."""

_HELPERS = "model-calls"
_MARKS_OF_OTHERS = ("agentId", "forkedFrom", "requestSessionId")
_LONG_CONTEXT = "[1m]"
_LONG_ONLY_ON_REQUEST = ("claude-sonnet-4-6", "claude-opus-4-6")
"""The catalog has their ceiling, which Claude Code 2.1.358 uses only with `[1m]`."""
_STOCK_WINDOW, _LONG_WINDOW = 200_000, 1_000_000
_SESSION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ENDS_TURN = ("end_turn", "stop_sequence", "refusal")
_COUNTS = ("input", "output", "cache_read", "cache_write")
_COUNTER_FIELDS = (
    "inputTokens",
    "outputTokens",
    "cacheReadInputTokens",
    "cacheCreationInputTokens",
)


def provider_of(model: str) -> str | None:
    return "anthropic" if model.startswith("claude-") else None


@dataclass
class ClaudeCode(TranscriptParser):
    store_name = "ClaudeCode"
    marker = b'"sessionId"'

    parent: str | None = None
    opened: bool = False
    model: str = ""
    size: int | None = None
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

    @staticmethod
    def recognises(record: Json) -> bool:
        return "sessionId" in record and "type" in record

    def feed(self, record: Json) -> None:
        if not self.session and self.recognises(record):
            self._identify(record)
        match record.get("type"):
            case "assistant":
                self._reply(record)
            case "user" if self._is_own(record):
                self._prompt(record)
            case "attachment":
                self._attachment(record, mapping(record.get("attachment")))
            case "system":
                self._notice(record)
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

    def _prompt(self, record: Json) -> None:
        content = mapping(record.get("message")).get("content")
        blocks = mappings(content)
        if blocks and blocks[0].get("type") == "tool_result":
            return
        said = text(content) or text(blocks[0].get("text") if blocks else None) or ""
        if said.startswith("[Request interrupted"):
            self._end_turn(self._time_of(record), "cancelled")
        elif not (record.get("isMeta") or record.get("isCompactSummary")):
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

    def _start_turn(self, at: str) -> None:
        # Older versions do not say when a reply is the turn's last.
        self._end_turn(at, "completed")
        self._begin_turn(at)
        self.prompted_at = ""

    def _reply(self, record: Json) -> None:
        message = mapping(record.get("message"))
        said = [message.get("id"), message.get("stop_reason"), message.get("usage")]
        if said == self.last_said and not self.origin:
            return  # Another block of the same reply.
        model, own = text(message.get("model")), self._is_own(record)
        if model == "<synthetic>":
            if own:
                self.pause()
                failed = record.get("isApiErrorMessage")
                self._end_turn(self._time_of(record), "failed" if failed else "cancelled")
            return
        counts = _counts(mapping(message.get("usage")))
        if not (counts["input"] or counts["output"]):
            return  # A fork zeroes the message that a compaction preserved.
        at, key = self._time_of(record), required(message, "id")
        if self.after_unrecorded_call == "":
            self.after_unrecorded_call = key
        call = {"request": key, **counts, "model": model}
        if http_request := text(record.get("requestId")):
            call["http_request"] = http_request
        if not message.get("stop_reason") or key == self.after_unrecorded_call:
            call["lower_bound"] = True
        if call != self.last_call:
            (self._request if own else self._copy)(record, call, at)
        self.last_call, self.last_said = call, said
        if own and message.get("stop_reason") in _ENDS_TURN:
            self._end_turn(at, "completed")

    def _request(self, record: Json, call: Json, at: str) -> None:
        if call["request"] != self.last_call.get("request"):
            self._name(record, call, at)
            if self.prompted_at or not self.in_turn:
                self._start_turn(min(self.prompted_at or at, at))
        elif self.events and self.events[-1].get("request") == call["request"]:
            # One row for each block of a reply, whose counts may grow.
            unsent = self.events.pop()
            at = unsent["at"]
            call = call | {name: max(call[name], unsent[name]) for name in _COUNTS}
        self._spent(call, at)

    def _name(self, record: Json, call: Json, at: str) -> None:
        replying = call["model"] or ""
        chosen = text(record.get("requestedModel")) or self.chosen_model
        stock = chosen.removesuffix(_LONG_CONTEXT)
        long = stock != chosen and (replying.startswith(stock) or not stock.startswith("claude-"))
        model = replying + _LONG_CONTEXT if long and replying else replying
        size = None
        if chosen and model in _LONG_ONLY_ON_REQUEST:
            outgrown = call["input"] > _STOCK_WINDOW or (model, self.size) == (
                self.model,
                _LONG_WINDOW,
            )
            size = _LONG_WINDOW if outgrown else _STOCK_WINDOW
        if self.opened and (model, size) == (self.model, self.size):
            return
        names = {"provider": provider_of(model), "model": model or None, "agent_size": size}
        if not self.opened:
            links = {"parent": self.parent, "forked_from": None if self.parent else self.origin}
            began = nudged(self.copied_until, 1) if self.origin else self.prompted_at or at
            self._open(record, began, self.session, **names, **links)
        else:
            self._emit("configure", at, self.session, **names)
        self.opened, self.model, self.size = True, model, size

    def _open(self, record: Json, at: str, session: str, **values: object) -> None:
        self._emit(
            "open", at, session, agent=AGENT, project=folder_name(record.get("cwd")), **values
        )

    def _copy(self, record: Json, call: Json, at: str) -> None:
        owner = self._owner(record)
        if not (
            self.events and self.events[-1]["session"] == owner and "requests" in self.events[-1]
        ):
            parent = self.session if record.get("agentId") and not self.parent else None
            self._open(record, at, owner, parent=parent)
        self._restore(owner, call, at)

    def _attachment(self, record: Json, attachment: Json) -> None:
        if attachment.get("type") == "model" and self._owner(record) in (self.session, self.origin):
            self.chosen_model = text(mapping(attachment.get("identity")).get("modelId")) or ""
        elif attachment.get("type") == "model_call":
            self.model = text(mapping(attachment.get("sent")).get("model")) or self.model
            came = mapping(attachment.get("came"))
            counts = _counts(mapping(came.get("usage")))
            if counts["input"] or counts["output"]:
                key = text(came.get("requestId")) or required(record, "uuid")
                model = self.model.removesuffix(_LONG_CONTEXT) or None
                at = self._time_of(record)
                self._spent({"request": key, "model": model, "context": False, **counts}, at)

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
        elif subtype == "turn_duration" and self._is_own(record):
            self._end_turn(self._time_of(record), "completed")

    def _count(self, record: Json) -> None:
        """Its own counter also holds the calls, for titles and the like, that have no row."""
        models = [mapping(one) for one in mapping(record.get("modelUsage")).values()]
        counter = [sum(_whole(one.get(name)) for one in models) for name in _COUNTER_FIELDS]
        began = _whole(record.get("startTime")) / 1000
        if not 0 < began < 2**32:
            return
        since, before = self.counted_at, self.counter
        if began != self.counter_began:
            since = datetime.fromtimestamp(began, UTC).isoformat(timespec="microseconds")
            # A counter older than the fork holds the origin's usage too, by an unknown amount.
            before = counter if since < max(self.copied_until, self.counted_at) else [0] * 4
        fresh, output, read, written = rise = [
            n - was for n, was in zip(counter, before, strict=True)
        ]
        if min(rise) >= 0 and any(rise):
            counts = (fresh + read + written, output, read, written)
            totals = {"requests": 0, **dict(zip(_COUNTS, counts, strict=True))}
            self._emit("aggregate", self.latest, since=since, totals=totals)
        if any(rise) or began != self.counter_began:
            self.counted_at = nudged(max(self.latest, self.counted_at), 1)
        self.counter, self.counter_began = counter, began


def _counts(usage: Json) -> Json:
    read = tokens(usage, "cache_read_input_tokens")
    written = tokens(usage, "cache_creation_input_tokens")
    given, taken = tokens(usage, "input_tokens") + read + written, tokens(usage, "output_tokens")
    counts = {"input": given, "output": taken, "cache_read": read, "cache_write": written}
    thought = tokens(mapping(usage.get("output_tokens_details")), "thinking_tokens")
    return {**counts, "reasoning": thought} if thought else counts


def _whole(value: object) -> int:
    return value if type(value) is int and 0 < value < 2**53 else 0
