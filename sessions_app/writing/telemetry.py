"""Storing an OTLP export. It joins its traces and Codex's conversations, which are judged again."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice

from pydantic import TypeAdapter

from sessions_app import models
from sessions_app.core.meter import Meter
from sessions_app.db.bulk import Table, Texts
from sessions_app.writing.applier import EventApplier
from sessions_app.writing.submissions import Revoked, Sender, Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writers import Writers
from ullage.events import Event
from ullage.names import digest
from ullage.sources import codex
from ullage.sources.otlp import codex_conversations, codex_facts, reconciling, traces
from ullage.sources.otlp.calls import Call, Compaction, events_of
from ullage.sources.otlp.export import Export

SPANS_REMEMBERED = 5_000
"""For each trace: its newest."""

_TRACE = TypeAdapter(traces.Trace)
_CONVERSATIONS = TypeAdapter(codex_facts.Conversations)
_NAMELESS = traces.nameless_session("")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass
class _Difference:
    outdated: list[Call] = field(default_factory=list)
    """Calls that no longer stand as they were counted."""
    fresh: list[Call] = field(default_factory=list)
    restated: list[Call] = field(default_factory=list)
    """The newest call of each session that more is known about. No older one can rename it."""


def store_export(
    export: Export, sender: Sender, arrived_at: datetime, work: UnitOfWork
) -> list[str] | Revoked:
    """Returns why each rejected record was rejected."""
    token, applier = sender.token, EventApplier(work)
    if not models.Token.objects.still_ingesting({token.pk}):
        return Revoked()
    meters, change = _known_meters(export, token.user_id), _Difference()
    _grow_traces(export, token.user_id, work.now, change)
    _grow_conversations(export, token, meters, work.now, change)
    doubtful = _withdraw(change.outdated, token, applier.writers)
    doubtful |= _take_from_nameless(change.fresh, token, applier.writers)

    told = sorted([*_reconciled(export, meters), *change.fresh], key=lambda one: one.at or "")
    by_source: defaultdict[str, list[Event]] = defaultdict(list)
    for one, event in chain(events_of(told), events_of(change.restated)):
        by_source[one.source or token.name].append(event)
    results = applier.apply(
        [
            Submission(sender, name, dict(enumerate(some)), arrived_at, via_otlp=True)
            for name, some in by_source.items()
        ]
    )
    applier.save()
    _delete_emptied(doubtful, change.fresh, work)

    # Only an `open` can still be rejected, as for a cycle, and its call counts all the same.
    return next((result for result in results if isinstance(result, Revoked)), export.rejected)


def _known_meters(export: Export, user_id: int) -> dict[str, Meter]:
    """By name, of the sessions whose records are read in the light of what is stored."""
    names = {call.session for call in export.calls if reconciling.may_have_long_window(call)}
    names.update((one.session for one in export.compactions), *export.conversations.values())
    if not names:
        return {}
    sessions = models.Session.objects.filter(user=user_id, name__among=Texts(list(names)))
    return {session.name: session.meter for session in sessions.order_by("updated_at")}


def _reconciled(export: Export, meters: dict[str, Meter]) -> list[Call | Compaction]:
    readings = {
        name: reconciling.Reading(meter.read_at, meter.used)
        for name, meter in meters.items()
        if meter.read_from and meter.read_at and meter.used
    }
    calls = (_spelled(call, meters.get(call.session)) for call in export.calls)
    return [*calls, *reconciling.checked(export.compactions, export.calls, readings)]


def _spelled(call: Call, meter: Meter | None) -> Call:
    if meter is None:
        return call
    is_vouched_for = meter.reports_turns or bool(meter.agent_size)
    return reconciling.spelled_as(call, meter.model, is_vouched_for=is_vouched_for)


def _grow_traces(export: Export, user_id: int, now: datetime, change: _Difference) -> None:
    known, grown = _recall(user_id, list(export.spans)), {}
    for name, spans in export.spans.items():
        earlier = _TRACE.validate_json(known[name]) if name in known else {}
        trace = earlier | spans
        before, after = traces.calls_in(name, earlier), traces.calls_in(name, trace)
        standing = {(call.key, call.session) for call in after.values()}
        change.outdated += (c for c in before.values() if (c.key, c.session) not in standing)
        change.fresh += (call for span, call in after.items() if call != before.get(span))
        newest = dict(islice(trace.items(), max(len(trace) - SPANS_REMEMBERED, 0), None))
        grown[name] = _TRACE.dump_json(newest, exclude_defaults=True)
    _remember(user_id, grown, list(known), now)


def _grow_conversations(
    export: Export,
    token: models.Token,
    meters: dict[str, Meter],
    now: datetime,
    change: _Difference,
) -> None:
    for source, heard in export.conversations.items():
        # No trace has this name, since theirs are in hex.
        name = f"codex-{digest(source or token.name)[:26]}"
        known = _recall(token.user_id, [name])
        earlier = _CONVERSATIONS.validate_json(known[name]) if known else {}
        watched = {
            own: replace(one, watched_provider=meters[own].provider)
            for own, one in heard.items()
            if own in meters and meters[own].reports_turns
        }
        whole = codex_facts.joined(earlier, heard | watched)
        before, after = codex_conversations.calls_in(earlier), codex_conversations.calls_in(whole)
        change.outdated += (c for key, c in before.items() if c.session != after[key].session)
        # A call that is sent again is reported again, in case its session has been deleted.
        sent = {call.key for one in heard.values() for call in one.calls}
        change.fresh += (c for key, c in after.items() if key in sent or c != before.get(key))
        newest = (one.calls[-1].key for one in whole.values() if one.calls)
        change.restated += (
            after[key] for key in newest if before.get(key, after[key]) != after[key]
        )
        kept = _CONVERSATIONS.dump_json(codex_facts.trimmed(whole), exclude_defaults=True)
        _remember(token.user_id, {name: kept}, list(known), now)


def _recall(user_id: int, names: list[str]) -> dict[str, str]:
    stored = models.Trace.objects.filter(user=user_id, name__in=names)
    return dict(stored.values_list("name", "spans"))


def _remember(user_id: int, grown: dict[str, bytes], replaced: list[str], now: datetime) -> None:
    if replaced:
        models.Trace.objects.filter(user=user_id, name__in=replaced).delete()
    rows = [(user_id, name, text.decode(), now) for name, text in grown.items()]
    Table(models.Trace, ["user_id", "name", "spans", "updated_at"]).insert(rows)


def _withdraw(calls: list[Call], token: models.Token, writers: Writers) -> set[int]:
    """Returns the sessions among their holders that may have been opened by mistake."""
    rows, doubtful = writers.ledger.rows, set()
    rows.held(models.Request.objects.filter(user=token.user_id, key__in=[c.key for c in calls]))
    for call in calls:
        if (row := rows.filed_under(token.user_id, call.key)) and _is_its_row(row, call):
            holder = writers.sessions.one(row.session_id)
            # Another endpoint may have reported it first, under a session of its own.
            is_here = holder.source == (call.source or token.name) or _UUID.fullmatch(call.session)
            if is_here and holder.name == call.session:
                rows.withdraw(row)
                if holder.name.startswith(_NAMELESS) or call.agent == codex.AGENT:
                    doubtful.add(holder.pk)
    return doubtful


def _take_from_nameless(calls: list[Call], token: models.Token, writers: Writers) -> set[int]:
    """A log event outside any trace may have reported a call whose session a span now names."""
    named = (call for call in calls if not call.session.startswith(_NAMELESS))
    by_key = {call.key: call for call in named if not call.key.startswith(traces.MADE_UP)}
    if not by_key:
        return set()
    same = models.Request.objects.filter(user=token.user_id, key__among=Texts(list(by_key)))
    held = writers.ledger.rows.held(same.filter(session__name__startswith=_NAMELESS))
    rows = [row for row in held if _is_its_row(row, by_key[row.key])]
    for row in rows:
        writers.ledger.rows.withdraw(row)
    return {row.session_id for row in rows}


def _is_its_row(row: models.Request, call: Call) -> bool:
    """For a row under its key, which a server may have given to another call too."""
    return call.key.startswith(traces.MADE_UP) or [row.input, row.output] == call.counts[:2]


def _delete_emptied(doubtful: set[int], calls: list[Call], work: UnitOfWork) -> None:
    """Also a nameless session that was opened for a call which another already holds."""
    nameless = {call.session for call in calls if call.session.startswith(_NAMELESS)}
    sessions = [one for one in work.sessions.loaded() if one.pk in doubtful or one.name in nameless]
    ids = [one.pk for one in sessions if not (one.totals.rows.requests or one.meter.reports_turns)]
    if ids:
        emptied = models.Session.objects.filter(pk__in=ids, requests=None, children=None)
        work.sessions.delete(emptied.values_list("pk", flat=True))
