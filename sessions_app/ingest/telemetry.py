"""Storing an OTLP export. Its spans join their traces, which are then judged again."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from pydantic import TypeAdapter

from sessions_app import models
from sessions_app.database import Table
from sessions_app.ingest.batch import Batch
from sessions_app.ingest.frames import Frame
from sessions_app.ingest.submissions import Intake, Revoked, Sender, Submission
from ullage.sources.otlp import agents, traces
from ullage.sources.otlp.calls import Call, events_of
from ullage.sources.otlp.records import Record

TRACE_MEMORY = timedelta(days=2)
SPANS_REMEMBERED = 5_000
"""For each trace: its newest."""

_TRACE = TypeAdapter(traces.Trace)


@dataclass
class Export:
    sender: Sender
    arrived_at: datetime
    calls: list[Call] = field(default_factory=list)
    spans: defaultdict[str, traces.Trace] = field(default_factory=lambda: defaultdict(dict))
    rejected: list[str] = field(default_factory=list)

    def read(self, records: Iterable[Record], *, are_spans: bool) -> "Export":
        for record in records:
            try:
                if call := agents.call_in(record):
                    self.calls.append(call)
                elif are_spans:
                    node = traces.node_of(record)
                    self.spans[record.trace][record.span] = node
            except ValueError as error:
                self.rejected.append(str(error))
        return self

    @property
    def size(self) -> int:
        return len(self.calls) + sum(map(len, self.spans.values()))

    def store(self, batch: Batch) -> list[str] | Revoked:
        """Returns why each rejected record was rejected."""
        token = self.sender.token
        if not models.Token.objects.still_ingesting({token.pk}):
            return Revoked()
        outdated, fresh = self._grow_traces(batch.now)
        self._withdraw(batch, outdated)
        by_source: defaultdict[str, list[dict[str, object]]] = defaultdict(list)
        for call, event in events_of(sorted([*self.calls, *fresh], key=lambda call: call.at or "")):
            by_source[call.source or token.name].append(event)

        rejected = list(self.rejected)
        for source, events in by_source.items():
            frame = Frame(None, source).take(events)
            submission = Submission(self.sender, source, frame.events, self.arrived_at)
            refused = Intake(batch, [submission]).accept(submission)
            if isinstance(refused, Revoked):
                return refused
            errors = (frame.rejected | refused).items()
            rejected += (why for index, why in errors if events[index]["type"] == "request")
        return rejected

    def _grow_traces(self, now: datetime) -> tuple[list[Call], list[Call]]:
        """The calls that no longer stand as they were counted, and those to count now."""
        user_id = self.sender.token.user_id
        stored = models.Trace.objects.filter(user=user_id, name__in=self.spans)
        known = {
            name: _TRACE.validate_json(spans) for name, spans in stored.values_list("name", "spans")
        }
        outdated: list[Call] = []
        fresh: list[Call] = []
        rows = []
        for name, spans in self.spans.items():
            trace = known.get(name, {})
            before, after = (
                traces.calls_in(name, trace),
                traces.calls_in(name, trace := trace | spans),
            )
            standing = {(call.key, call.session) for call in after.values()}
            outdated += (
                call for call in before.values() if (call.key, call.session) not in standing
            )
            fresh += (call for span, call in after.items() if call != before.get(span))
            newest = dict(islice(trace.items(), max(len(trace) - SPANS_REMEMBERED, 0), None))
            rows.append(
                (user_id, name, _TRACE.dump_json(newest, exclude_defaults=True).decode(), now)
            )
        if known:
            stored.delete()
        Table(models.Trace, ["user_id", "name", "spans", "updated_at"]).insert(rows)
        return outdated, fresh

    def _withdraw(self, batch: Batch, calls: list[Call]) -> None:
        if not calls:
            return
        token, book = self.sender.token, batch.book
        book.held(models.Request.objects.filter(user=token.user_id, key__in=[c.key for c in calls]))
        for call in calls:
            if row := book.find(token.user_id, call.key):
                holder = batch.sessions.one(row.session_id)
                # Another door may have reported it first, under a session of its own.
                if (holder.source, holder.name) == (call.source or token.name, call.session):
                    book.withdraw(row)
                    if holder.name.startswith(traces.nameless_session("")):
                        batch.emptied.add(holder.pk)


def forget_old_traces(batch: Batch) -> None:
    models.Trace.objects.filter(updated_at__lt=batch.now - TRACE_MEMORY).delete()
