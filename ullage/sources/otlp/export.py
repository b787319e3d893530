"""One export request, read and checked. Nothing in it needs parsing again."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ullage.sources import codex
from ullage.sources.otlp import agents, codex_facts, traces
from ullage.sources.otlp.attributes import IGNORED, name
from ullage.sources.otlp.calls import Call, Compaction
from ullage.sources.otlp.codex_facts import Conversation, Conversations
from ullage.sources.otlp.records import Record


@dataclass
class Export:
    calls: list[Call] = field(default_factory=list)
    """Those that count whatever else is known."""
    spans: defaultdict[str, traces.Trace] = field(default_factory=lambda: defaultdict(dict))
    rejected: list[str] = field(default_factory=list)
    compactions: list[Compaction] = field(default_factory=list)
    conversations: dict[str | None, Conversations] = field(default_factory=dict)
    """Codex's, by machine."""
    ignored: list[str] = field(default_factory=list)
    """Why a detail was left out of a record that still counts."""

    def read(self, records: Iterable[Record], *, are_spans: bool) -> Self:
        logged: list[Record] = []
        summaries: dict[str | None, Record] = {}
        for record in records:
            try:
                if call := agents.call_in(record):
                    self._add(call, record, summaries)
                elif are_spans:
                    node = traces.node_of(record)
                    self.spans[record.trace][record.span] = node
                elif agents.event_name(record) == traces.CALL_EVENT:
                    logged.append(record)
                else:
                    self._read_other_event(record, summaries)
            except ValueError as error:
                self.rejected.append(str(error))
            self._note_ignored(record)
        self._read_logged_calls(logged)
        return self

    @property
    def size(self) -> int:
        codex_size = sum(
            max(len(one.calls), 1) for some in self.conversations.values() for one in some.values()
        )
        spans = sum(map(len, self.spans.values()))
        return len(self.calls) + len(self.compactions) + spans + codex_size

    def _add(self, call: Call, record: Record, summaries: dict[str | None, Record]) -> None:
        if call.agent == codex.AGENT:
            self._conversation(record, call.session).calls.append(call)
        else:
            self.calls.append(call)
        if agents.writes_summary(record):
            summaries[agents.session_of(record)] = record

    def _read_other_event(self, record: Record, summaries: dict[str | None, Record]) -> None:
        event = agents.event_name(record)
        if event in codex_facts.EVENTS and (session := agents.session_of(record)):
            codex_facts.note(self._conversation(record, session), event, record)
        elif event in agents.COMPACTIONS:
            summary = summaries.pop(agents.session_of(record), None)
            if compaction := agents.compaction_in(record, summary):
                self.compactions.append(compaction)

    def _conversation(self, record: Record, session: str) -> Conversation:
        machine = self.conversations.setdefault(name(record.attributes, "host.name"), {})
        found = machine.setdefault(session, Conversation())
        found.heard_at = max(found.heard_at, record.nanoseconds // 1_000_000)
        return found

    def _read_logged_calls(self, events: list[Record]) -> None:
        # Gemini CLI writes one beside each of its own events, whatever its service is called.
        theirs = {call.parent or call.session for call in self.calls if call.agent == agents.GEMINI}
        for event in map(traces.as_span, events):
            try:
                if not (agents.is_theirs(event) or agents.session_of(event) in theirs):
                    node = traces.node_of(event)
                    node.is_log = True
                    if node.call:
                        self.spans[event.trace][event.span] = node
            except ValueError as error:
                self.rejected.append(str(error))
            self._note_ignored(event)

    def _note_ignored(self, record: Record) -> None:
        if IGNORED in record.attributes:
            self.ignored.append(record.attributes[IGNORED])
