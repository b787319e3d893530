"""Storing an OTLP export. It joins its traces and Codex's conversations, which are judged again."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain

from sessions_app import models
from sessions_app.core.meter import Meter
from sessions_app.db.bulk import Texts
from sessions_app.writing import trace_growth
from sessions_app.writing.applier import EventApplier
from sessions_app.writing.submissions import Revoked, Sender, Submission
from sessions_app.writing.trace_growth import SPANS_REMEMBERED as SPANS_REMEMBERED
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writers import Writers
from ullage.events import Event
from ullage.sources import codex
from ullage.sources.otlp import reconciling, traces
from ullage.sources.otlp.calls import Call, Compaction, events_of
from ullage.sources.otlp.export import Export
from ullage.wire import UUID_PATTERN

_NAMELESS = traces.nameless_session("")
_UUID = re.compile(UUID_PATTERN, re.IGNORECASE)


@dataclass
class Difference:
    """What one transaction changes. The first three are as in `Growth`."""

    outdated: list[Call] = field(default_factory=list)
    fresh: list[Call] = field(default_factory=list)
    restated: list[Call] = field(default_factory=list)
    told: list[Call | Compaction] = field(default_factory=list)
    """What counts whatever else is known."""


def store_export(
    export: Export, sender: Sender, arrived_at: datetime, work: UnitOfWork
) -> list[str] | Revoked:
    """All in one transaction. Returns why each rejected record was rejected."""
    token = sender.token
    meters, names = known_meters(export, token.user_id), trace_growth.names_in(export, token.name)
    stored = trace_growth.recall(token.user_id, names)
    grown = list(trace_growth.grow(export, token.name, names, stored, meters))
    change = Difference(told=reconciled(export, meters))
    for growth in grown:
        change.outdated += growth.outdated
        change.fresh += growth.fresh
        change.restated += growth.restated
    if revoked := apply(change, sender, arrived_at, work):
        return revoked
    trace_growth.remember(token.user_id, grown, work.now)
    return export.rejected


def apply(
    change: Difference, sender: Sender, arrived_at: datetime, work: UnitOfWork
) -> Revoked | None:
    token, applier = sender.token, EventApplier(work)
    if not models.Token.objects.still_ingesting({token.pk}):
        return Revoked()
    doubtful = _withdraw(change.outdated, token, applier.writers)
    doubtful |= _take_from_nameless(change.fresh, token, applier.writers)

    told = sorted([*change.told, *change.fresh], key=lambda one: one.at or "")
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
    return next((result for result in results if isinstance(result, Revoked)), None)


def known_meters(export: Export, user_id: int) -> dict[str, Meter]:
    """By name, of the sessions whose records are read in the light of what is stored."""
    names = {call.session for call in export.calls if reconciling.may_have_long_window(call)}
    names.update((one.session for one in export.compactions), *export.conversations.values())
    if not names:
        return {}
    sessions = models.Session.objects.filter(user=user_id, name__among=Texts(list(names)))
    return {session.name: session.meter for session in sessions.order_by("updated_at")}


def reconciled(export: Export, meters: dict[str, Meter]) -> list[Call | Compaction]:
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
