"""Joining an export to the traces and Codex conversations that are remembered, and judging them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice

from pydantic import TypeAdapter

from sessions_app import models
from sessions_app.core.meter import Meter
from sessions_app.db.bulk import Table
from ullage.names import digest
from ullage.sources.otlp import codex_conversations, codex_facts, traces
from ullage.sources.otlp.calls import Call
from ullage.sources.otlp.export import Export

SPANS_REMEMBERED = 5_000
"""For each trace: its newest."""

_TRACE = TypeAdapter(traces.Trace)
_CONVERSATIONS = TypeAdapter(codex_facts.Conversations)


@dataclass
class Growth:
    """What an export changes in one trace, or in one machine's conversations."""

    name: str
    stored: str | None
    kept: str
    """What is to be stored in its place."""
    calls: list[Call]
    """All that stand now."""
    sessions: set[str]
    """Any that one of its calls can have been counted in."""
    sent: traces.Trace | None = None
    outdated: list[Call] = field(default_factory=list)
    """Calls that no longer stand as they were counted."""
    fresh: list[Call] = field(default_factory=list)
    restated: list[Call] = field(default_factory=list)
    """The newest call of each session that more is known about. No older one can rename it."""

    @cached_property
    def standing(self) -> set[tuple[str, str]]:
        return {(call.key, call.session) for call in self.calls}

    def suspects(self) -> list[Call]:
        """Calls that an unfinished attempt may have counted otherwise, when less was stored."""
        if self.stored is None:
            return []
        alone = traces.calls_in(self.name, self.sent).values() if self.sent else ()
        return list({call.key: call for call in (*alone, *self.fresh)}.values())

    def note_counted(self, call: Call) -> None:
        if call.session in self.sessions and (call.key, call.session) not in self.standing:
            self.outdated.append(call)

    def follow(self, earlier: "Growth") -> None:
        """`earlier` was counted, but another export was remembered before it could be."""
        self.outdated += (c for c in earlier.fresh if (c.key, c.session) not in self.standing)
        counted, moved = {c.key: c for c in earlier.fresh}, {c.key for c in self.outdated}
        changed = {call.key for call in self.fresh if call != counted.get(call.key)}
        self.fresh = [call for call in self.calls if call.key in changed or call.key in moved]


def names_in(export: Export, own_source: str) -> list[str]:
    return [*export.spans, *_machines(export, own_source)]


def grow(
    export: Export,
    own_source: str,
    names: Iterable[str],
    stored: dict[str, str],
    meters: dict[str, Meter],
) -> Iterator[Growth]:
    machines = _machines(export, own_source)
    for name in names:
        if name in export.spans:
            yield _of_trace(name, stored.get(name), export.spans[name])
        else:
            yield _of_conversations(name, stored.get(name), machines[name], meters)


def recall(user_id: int, names: Sequence[str]) -> dict[str, str]:
    stored = models.Trace.objects.filter(user=user_id, name__in=names)
    return dict(stored.values_list("name", "spans"))


def remember(user_id: int, grown: list[Growth], now: datetime) -> None:
    if replaced := [growth.name for growth in grown if growth.stored is not None]:
        models.Trace.objects.filter(user=user_id, name__in=replaced).delete()
    rows = [(user_id, growth.name, growth.kept, now) for growth in grown]
    Table(models.Trace, ["user_id", "name", "spans", "updated_at"]).insert(rows)


def _machines(export: Export, own_source: str) -> dict[str, codex_facts.Conversations]:
    """No trace has one of these names, since theirs are in hex."""
    found: dict[str, codex_facts.Conversations] = {}
    for source, heard in export.conversations.items():
        name = f"codex-{digest(source or own_source)[:26]}"
        found[name] = codex_facts.joined(found[name], heard) if name in found else heard
    return found


def _of_trace(name: str, stored: str | None, spans: traces.Trace) -> Growth:
    earlier = _TRACE.validate_json(stored) if stored else {}
    trace = earlier | spans
    before, after = traces.calls_in(name, earlier), traces.calls_in(name, trace)
    newest = dict(islice(trace.items(), max(len(trace) - SPANS_REMEMBERED, 0), None))
    kept = _TRACE.dump_json(newest, exclude_defaults=True).decode()
    sessions = {node.session for node in trace.values() if node.session}
    sessions.update(node.call.session for node in spans.values() if node.call)
    sessions.add(traces.nameless_session(name))
    growth = Growth(name, stored, kept, list(after.values()), sessions, spans)
    growth.outdated += (c for c in before.values() if (c.key, c.session) not in growth.standing)
    growth.fresh += (call for span, call in after.items() if call != before.get(span))
    return growth


def _of_conversations(
    name: str, stored: str | None, heard: codex_facts.Conversations, meters: dict[str, Meter]
) -> Growth:
    earlier = _CONVERSATIONS.validate_json(stored) if stored else {}
    watched = {
        own: replace(one, watched_provider=meters[own].provider)
        for own, one in heard.items()
        if own in meters and meters[own].reports_turns
    }
    whole = codex_facts.joined(earlier, heard | watched)
    before, after = codex_conversations.calls_in(earlier), codex_conversations.calls_in(whole)
    kept = _CONVERSATIONS.dump_json(codex_facts.trimmed(whole), exclude_defaults=True).decode()
    growth = Growth(name, stored, kept, list(after.values()), set(whole))
    growth.outdated += (c for key, c in before.items() if c.session != after[key].session)
    # A call that is sent again is reported again, in case its session has been deleted.
    sent = {call.key for one in heard.values() for call in one.calls}
    growth.fresh += (c for key, c in after.items() if key in sent or c != before.get(key))
    newest = (one.calls[-1].key for one in whole.values() if one.calls)
    growth.restated += (after[key] for key in newest if before.get(key, after[key]) != after[key])
    return growth
