"""Storing an OTLP export. Its spans join their traces, which are then judged again."""

from collections import defaultdict
from datetime import datetime
from itertools import islice

from pydantic import TypeAdapter

from sessions_app import models
from sessions_app.db.bulk import Table
from sessions_app.writing.applier import EventApplier
from sessions_app.writing.submissions import Revoked, Sender, Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writers import Writers
from ullage.events import Event
from ullage.sources.otlp import traces
from ullage.sources.otlp.calls import Call, events_of
from ullage.sources.otlp.export import Export

SPANS_REMEMBERED = 5_000
"""For each trace: its newest."""

_TRACE = TypeAdapter(traces.Trace)


def store_export(
    export: Export, sender: Sender, arrived_at: datetime, work: UnitOfWork
) -> list[str] | Revoked:
    """Returns why each rejected record was rejected."""
    token, applier = sender.token, EventApplier(work)
    if not models.Token.objects.still_ingesting({token.pk}):
        return Revoked()
    outdated, fresh = _grow_traces(export, token.user_id, work.now)
    stand_ins = _withdraw(outdated, token, applier.writers)

    by_source: defaultdict[str, list[Event]] = defaultdict(list)
    for call, event in events_of(sorted([*export.calls, *fresh], key=lambda call: call.at or "")):
        by_source[call.source or token.name].append(event)
    results = applier.apply(
        [
            Submission(sender, name, dict(enumerate(some)), arrived_at, via_otlp=True)
            for name, some in by_source.items()
        ]
    )
    applier.save()
    if stand_ins:
        emptied = models.Session.objects.filter(pk__in=stand_ins, requests=None)
        work.sessions.delete(emptied.values_list("pk", flat=True))

    # Only an `open` can still be rejected, as for a cycle, and its call counts all the same.
    return next((result for result in results if isinstance(result, Revoked)), export.rejected)


def _grow_traces(export: Export, user_id: int, now: datetime) -> tuple[list[Call], list[Call]]:
    """The calls that no longer stand as they were counted, and those to count now."""
    stored = models.Trace.objects.filter(user=user_id, name__in=export.spans)
    known = {
        name: _TRACE.validate_json(spans) for name, spans in stored.values_list("name", "spans")
    }
    outdated: list[Call] = []
    fresh: list[Call] = []
    rows = []
    for name, spans in export.spans.items():
        earlier = known.get(name, {})
        trace = earlier | spans
        before, after = traces.calls_in(name, earlier), traces.calls_in(name, trace)
        standing = {(call.key, call.session) for call in after.values()}
        outdated += (call for call in before.values() if (call.key, call.session) not in standing)
        fresh += (call for span, call in after.items() if call != before.get(span))
        newest = dict(islice(trace.items(), max(len(trace) - SPANS_REMEMBERED, 0), None))
        rows.append((user_id, name, _TRACE.dump_json(newest, exclude_defaults=True).decode(), now))
    if known:
        stored.delete()
    Table(models.Trace, ["user_id", "name", "spans", "updated_at"]).insert(rows)
    return outdated, fresh


def _withdraw(calls: list[Call], token: models.Token, writers: Writers) -> set[int]:
    """Returns the sessions among their holders that only stood in for one not yet named."""
    rows, stand_ins = writers.ledger.rows, set()
    rows.held(models.Request.objects.filter(user=token.user_id, key__in=[c.key for c in calls]))
    for call in calls:
        if row := rows.find(token.user_id, call.key):
            holder = writers.sessions.one(row.session_id)
            # Another endpoint may have reported it first, under a session of its own.
            if (holder.source, holder.name) == (call.source or token.name, call.session):
                rows.withdraw(row)
                if holder.name.startswith(traces.nameless_session("")):
                    stand_ins.add(holder.pk)
    return stand_ins
