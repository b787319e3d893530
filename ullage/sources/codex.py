"""Codex's rollouts. Newer ones record each request, and older ones only running totals."""

import os
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ullage.json_fields import Json, folder_name, mapping, text, tokens
from ullage.names import digest, joined
from ullage.sources import codex_quotas
from ullage.sources.codex_contents import Contents
from ullage.sources.codex_names import thread_names
from ullage.sources.records.jsonl import JsonlStore
from ullage.sources.records.parser import TranscriptParser, nudged, paid_tier, required

AGENT = "codex"
RECORDS_REQUESTS = (0, 153)
"""The earliest version that is known to."""

_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_RECORDS = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")
_MOST_UNPAIRED = 16
_FROM_THE_MODEL = ("reasoning", "function_call", "custom_tool_call", "local_shell_call")
_USAGE = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cached_input_tokens",
    "cache_write": "cache_write_input_tokens",
    "reasoning": "reasoning_output_tokens",
}


@dataclass
class Codex(TranscriptParser):
    store_name = "Codex"
    marker = b'"payload"'

    thread: str = ""
    origin: str | None = None
    """The thread whose history this file may begin with."""
    eldest: str = ""
    opening: Json = field(default_factory=dict)
    """The `open` event, kept back until the thread has a turn of its own."""
    turn: str = ""
    turn_is_copied: bool = False
    model: str | None = None
    window: int = 0
    named: str = ""
    totals: Json = field(default_factory=dict)
    request_is_recorded: bool = False
    """Only in older bookmarks."""
    estimate: int = 0
    tier: str | None = None
    is_subagent: bool = False
    writes_records: bool = False
    stage: str = ""
    """What the turn has shown: nothing, its `settings`, a `prompt` or a `reply`."""
    unpaired_records: list[Json] = field(default_factory=list)
    unpaired_counts: list[Json] = field(default_factory=list)
    """A request may have a record, a `token_count` or both, in either order."""
    empty_count: str = ""
    """The turn's stage when it last had a `token_count` or a record with no figures."""
    provider: str = ""
    last_limits: str = ""
    out_of_quota: bool = False
    was_refused: bool = False

    @staticmethod
    def recognises(record: Json) -> bool:
        return "payload" in record and record.get("type") in _RECORDS

    def feed(self, record: Json) -> None:
        kind, payload = record.get("type"), mapping(record.get("payload"))
        if kind == "session_meta":
            self._identify(payload, self._time_of(record))
        elif not self.session and self.recognises(record):
            # With its first line lost, the file's name still ends in the thread's id.
            self._identify({"id": self.stem[-36:]}, self._time_of(record))
        self._note_contents(kind, payload)
        match payload.get("type") if kind == "event_msg" else kind:
            case "task_started" | "turn_started":
                self._start(payload, self._time_of(record))
            case "turn_context":
                self.model = text(payload.get("model")) or self.model
                self.folder = self.folder or text(payload.get("cwd")) or ""
                if "service_tier" in payload:
                    self.tier = _tier(payload)
                self.stage = self.stage or "settings"
                self._name(self._time_of(record))
            case "thread_settings_applied":
                self.tier = _tier(mapping(payload.get("thread_settings")))
            case "response_item" if payload.get("role") in ("user", "developer"):
                self.stage = "reply" if self.stage == "reply" else "prompt"
            case "response_item" if _is_from_the_model(payload):
                self._reply(record)
            case "agent_message":
                self._reply(record)
            case "item_completed" if mapping(payload.get("item")).get("type") == "AgentMessage":
                self._note_own_reply(record)
            case "token_usage_record" if not any(_size(_counts(payload.get("usage")))):
                self._reply(record)
                self.empty_count = self.stage
            case "token_usage_record":
                self._record(payload, self._time_of(record))
            case "token_count":
                info = mapping(payload.get("info"))
                if not tokens(mapping(info.get("last_token_usage")), "total_tokens"):
                    self.empty_count = self.stage or "settings"
                if info:
                    self._count(info, self._time_of(record), numbered="ordinal" in record)
                self._read_limits(mapping(payload.get("rate_limits")), record)
            case "error":
                self.out_of_quota |= codex_quotas.is_used_up(payload)
                self._read_error(payload, record)
                if self.empty_count != "reply":
                    self.empty_count = ""  # A refused call may bring rate limits, and nothing else.
            case "compacted" if self.session and not (self.turn_is_copied or self.opening):
                self._emit("compaction", self._time_of(record))
            case "task_complete" | "turn_complete":
                self._complete(payload, record)
            case "turn_aborted":
                self._forget_unfinished_reply()
                self._end_turn(self._time_of(record), "cancelled")

    def look_for_title(self, path: Path) -> None:
        self.title = thread_names(path).get(self.thread, self.title)

    def _note_contents(self, kind: object, payload: Json) -> None:
        contents, folder = Contents(self.contents), self.files_within
        match payload.get("type") if kind == "event_msg" else kind:
            case "response_item":
                contents.note_item(payload, folder)
            case "item_completed":
                contents.note_inner_call(mapping(payload.get("item")), folder)
            case "task_started" | "turn_started":
                contents.note_turn()
            case "thread_rolled_back":
                contents.note_rollback(payload.get("num_turns"))
            case "compacted":
                contents.note_compaction(payload)

    def _identify(self, meta: Json, at: str) -> None:
        # Any but the first is an ancestor's, copied with its history.
        self.eldest = required(meta, "id")
        if self.session:
            return
        self.session = self.thread = self.eldest
        self.origin = text(meta.get("forked_from_id"))
        spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
        parent = text(spawn.get("parent_thread_id") or meta.get("parent_thread_id"))
        if parent and (root := text(meta.get("session_id"))):
            self.session, parent = (_as_in_acp(root, one) for one in (self.thread, parent))
        self.eldest = self.origin or self.thread
        self.origin, self.is_subagent = parent or self.origin, bool(parent)
        version = tuple(map(int, re.findall(r"\d{1,9}", str(meta.get("cli_version")))))
        self.writes_records = version >= RECORDS_REQUESTS
        if not meta.get("forked_from_id"):
            Contents(self.contents).note_instructions(meta)
        self.folder = text(meta.get("cwd")) or ""
        self.branch = "" if parent else text(mapping(meta.get("git")).get("branch")) or ""
        self.provider = text(meta.get("model_provider")) or ""
        self.opening = {
            "at": at,
            "agent": AGENT,
            "provider": self.provider or None,
            "project": folder_name(meta.get("cwd")),
            "parent" if parent else "forked_from": self.origin,
        }

    def _start(self, payload: Json, at: str) -> None:
        self.turn = text(payload.get("turn_id")) or ""
        self.stage, self.empty_count, self.unpaired_counts = "", "", []
        self.out_of_quota = self.was_refused = False
        # Copies get new timestamps, but a turn's id tells when it really began.
        dated = all(map(_TIME_ORDERED_ID.fullmatch, (self.turn, self.thread)))
        self.turn_is_copied = bool(self.origin) and dated and self.turn[:13] < self.thread[:13]
        self.window = tokens(payload, "model_context_window") or self.window
        if not self.turn_is_copied:
            self._open()
            self._end_turn(at, "cancelled")
            self._begin_turn(at)

    def _complete(self, payload: Json, record: Json) -> None:
        failed = bool(payload.get("error"))
        if failed:
            self._read_error(payload["error"], record)
        # A model that was called in a turn that ended well has replied, whatever the file keeps.
        if not failed and (self.empty_count or payload.get("last_agent_message")):
            self._note_own_reply(record)
        self.usage_is_due |= bool(self.replied_at) and not failed
        self._forget_unfinished_reply()
        if self.out_of_quota or codex_quotas.is_used_up(mapping(payload.get("error"))):
            self._end_turn(self._time_of(record), "failed", out_of_quota=True)
        self._end_turn(self._time_of(record), "failed" if failed else "completed")

    def _read_error(self, error: object, record: Json) -> None:
        """Some versions write a turn's error twice."""
        if not (self.turn_is_copied or self.opening or self.was_refused):
            count = len(self.events)
            self._refused(error, self._time_of(record), self.model)
            self.was_refused = len(self.events) > count

    def _open(self) -> None:
        if self.opening:
            self._emit("open", **self.opening)
            self.opening = {}

    def _name(self, at: str) -> None:
        if not self.turn_is_copied and self.named != (name := f"{self.model} {self.window}"):
            self.named = name
            self._open()
            self._emit("configure", at, model=self.model, agent_size=self.window or None)

    def _reply(self, record: Json) -> None:
        self.stage = "reply"
        self._note_own_reply(record)

    def _note_own_reply(self, record: Json) -> None:
        if not (self.turn_is_copied or (self.origin and self.opening)):
            self._note_reply(record)

    def _forget_unfinished_reply(self) -> None:
        """Codex gets no counts for a reply that was cut short."""
        self.usage_is_due |= bool(self.replied_at) and self.empty_count == "reply"
        if not self.usage_is_due:
            self.replied_at = ""

    def _record(self, payload: Json, at: str) -> None:
        counts = _counts(payload.get("usage"))
        call = {"request": required(payload, "response_id"), **counts}
        call["model"] = text(payload.get("model")) or self.model
        sizes = {"last": _size(counts), "total": _size(_counts(payload.get("thread_token_usage")))}
        copied = payload.get("thread_id") not in (None, self.thread)
        if counted := _take_twin(self.unpaired_counts, sizes):
            # The count may have been sent already. Naming its id makes the two one request.
            call["http_request"] = key = counted["request"]
            self.events = [event for event in self.events if event.get("request") != key]
            call |= counted.get("change", {})
        else:
            self.unpaired_records = [*self.unpaired_records, sizes][-_MOST_UNPAIRED:]
            call |= Contents(self.contents).take(call["request"], own=not copied)
        self._spend(call, at, copied=copied)

    def _count(self, info: Json, at: str, *, numbered: bool) -> None:
        last, totals = mapping(info.get("last_token_usage")), _counts(info.get("total_token_usage"))
        counts, risen = _counts(last), totals != self.totals
        restated = self._restates_origin(counts, totals, numbered)
        self.totals = totals
        if not counts["input"]:
            self._read_estimate(tokens(last, "total_tokens"), at)
        elif risen:
            sizes = {"last": _size(counts), "total": _size(totals)}
            recorded = _take_twin(self.unpaired_records, sizes) or self.request_is_recorded
            recorded_by_origin = self.turn_is_copied and numbered and self.writes_records
            if not (recorded or recorded_by_origin or restated):
                # The same in every file that holds a copy of this request.
                scope = self.turn if len(self.turn) >= 32 else (self.eldest, self.turn)
                key = {"request": f"codex-{digest(scope, totals['input'], totals['output'])}"}
                change = Contents(self.contents).take(key["request"], own=not self.turn_is_copied)
                call = key | counts | change | {"model": self.model}
                self._spend(call, at, copied=self.turn_is_copied)
                counted = sizes | key | {"change": change}
                self.unpaired_counts = [*self.unpaired_counts, counted][-_MOST_UNPAIRED:]
            elif not recorded and not restated:
                Contents(self.contents).take("", own=False)
            self.request_is_recorded = False
            self.window = tokens(info, "model_context_window") or self.window
            if not (restated and self.opening):
                self._name(at)

    def _read_limits(self, limits: Json, record: Json) -> None:
        """Raises `ValueError` for a bad window, once the good ones are taken."""
        if not (limits.get("primary") or limits.get("secondary")):
            return
        # Codex repeats its last figures with no new request, and a fork's copies get new times.
        said = digest(limits, codex_quotas.counts_from_now(limits) or self.totals)
        is_news, self.last_limits = said != self.last_limits, said
        if is_news and not (self.turn_is_copied or (self.origin and self.opening)):
            at = self._time_of(record)
            windows, problems = codex_quotas.windows_in(limits, datetime.fromisoformat(at))
            if windows:
                self._open()
                self._emit("quota", at, provider=self.provider or "openai", windows=windows)
            if problems:
                raise ValueError("; ".join(problems))

    def _restates_origin(self, counts: Json, totals: Json, numbered: bool) -> bool:
        """A thread that goes on from another's counter may repeat it before its first reply."""
        if self.totals or self.turn_is_copied or not self.origin:
            return False
        began_at_zero = counts == totals and self.eldest == self.thread and not self.opening
        return (numbered or self.is_subagent) and self.stage in ("", "prompt") and not began_at_zero

    def _read_estimate(self, used: int, at: str) -> None:
        """After a compaction: a reading, and nothing spent."""
        if used and used != self.estimate and not (self.turn_is_copied or self.opening):
            self.estimate = used
            self._emit("usage_update", at, used=used)

    def _spend(self, call: Json, at: str, *, copied: bool) -> None:
        if self.tier:
            call["tier"] = self.tier
        if not copied:
            self._open()
            self._spent(call, at)
        elif self.origin:
            # As of before the fork, whatever time the copy was given.
            self._restore(self.origin, call, nudged(self.opening.get("at", at), -1))


def _counts(usage: object) -> Json:
    return {name: tokens(mapping(usage), spelling) for name, spelling in _USAGE.items()}


def _size(counts: Json) -> list[int]:
    return [counts["input"], counts["output"]]


def _take_twin(unpaired: list[Json], sizes: Json) -> Json | None:
    """The other account of a request has the same counts, or brings the thread to the same sum."""
    for one in reversed(unpaired):
        if one["last"] == sizes["last"] or (one["total"] == sizes["total"] and any(one["total"])):
            unpaired.remove(one)
            return one
    return None


def _tier(settings: Json) -> str | None:
    tier = paid_tier(settings.get("service_tier"))
    return "priority" if tier == "fast" else tier  # Codex's own name for it.


def _is_from_the_model(item: Json) -> bool:
    return item.get("role") == "assistant" or item.get("type") in _FROM_THE_MODEL


def _as_in_acp(root: str, thread: str) -> str:
    """Codex's ACP adapter names subagents so, and a tap must arrive at the same session."""
    return root if thread == root else joined(f"{root}:subagent:{thread}")


def _folders() -> list[Path]:
    root = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [root / "sessions", root / "archived_sessions"]


STORE = JsonlStore(Codex, _folders)
