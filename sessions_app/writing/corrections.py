"""Writer jobs that carry new facts to sessions. Silent ones are left until they report again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sessions_app.core.ladder import Facts
from sessions_app.core.server_events import Correction
from sessions_app.limits import cache, status
from sessions_app.models import LimitEntry, Session
from sessions_app.writing.meters import changing_meters
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage.probes import Answer
from ullage.probes.runner import Outcome

SESSIONS_PER_JOB = 20


@dataclass(frozen=True, slots=True)
class Owed:
    """Sessions that have yet to hear of a cached answer. A restart resolves them all anew."""

    entry_id: int
    session_ids: list[int]
    last_wait: int
    """A later wait is for a later probe."""
    answered: bool


def deliver(entry_id: int, outcome: Outcome[Answer], work: UnitOfWork) -> Owed | None:
    """Cache a probe's answer and tell the first sessions. What it returns goes to `pass_on`."""
    entry = LimitEntry.objects.filter(pk=entry_id).select_related("provider").first()
    if entry is None:
        return None  # The provider was edited or removed while the probe was out.
    status.note_kind(entry.provider, outcome.kind)
    status.record_probe(entry.provider, outcome, work.now)
    before = _as_sessions_see_it(entry)
    cache.record(entry, outcome, work.now)
    work.changes.limits = True

    waits = dict(entry.waits.order_by("pk").values_list("pk", "session_id"))
    ids = list(waits.values())
    if _as_sessions_see_it(entry) != before:
        # Not filtered by entry in SQL, which would read each of its silent sessions.
        live = Session.objects.open().recent()
        bound: dict[int, int | None] = dict(live.values_list("pk", "limit_entry"))
        bound |= {session.pk: session.limit_entry_id for session in work.sessions.loaded()}
        ids += [pk for pk, bound_to in bound.items() if bound_to == entry.pk]
    owed = Owed(entry.pk, list(dict.fromkeys(ids)), max(waits, default=0), bool(outcome.value))
    return pass_on(owed, work)


def pass_on(owed: Owed, work: UnitOfWork) -> Owed | None:
    """Offer the answer to the next few sessions, each in the epoch in which it asked."""
    ids, rest = owed.session_ids[:SESSIONS_PER_JOB], owed.session_ids[SESSIONS_PER_JOB:]
    entry = LimitEntry.objects.filter(pk=owed.entry_id).first() if ids else None
    if entry is None:
        return None
    work.changes.limits = True
    waits = entry.waits.filter(session__in=ids, pk__lte=owed.last_wait)
    epochs = defaultdict(list)
    for session_id, epoch in waits.order_by("pk").values_list("session_id", "epoch"):
        epochs[session_id].append(epoch)
    waits.delete()

    with changing_meters(work) as meters:
        for session in work.sessions.by_id(ids).values():
            for epoch in epochs[session.pk]:
                # What a failed probe leaves in the cache is no news to drop.
                is_news = owed.answered or epoch == session.meter.epoch
                facts = meters.limits.facts(session, entry) if is_news else Facts()
                meters.tell(session, Correction(epoch, facts), (entry.provider_id, entry.model))
            if session.limit_entry_id == entry.pk and _follows_changes(session):
                meters.correct(session, meters.limits.facts(session, entry))
    return replace(owed, session_ids=rest) if rest else None


def resolve_again(session_ids: Sequence[int], work: UnitOfWork) -> None:
    """A provider or an override has changed, which may concern any open session."""
    work.changes.limits = True
    with changing_meters(work) as meters:
        for session in work.sessions.by_id(session_ids).values():
            if _follows_changes(session):
                meters.resolve_again(session)


def _follows_changes(session: Session) -> bool:
    return not (session.meter.closed or session.is_silent)


def _as_sessions_see_it(entry: LimitEntry) -> tuple[object, ...]:
    return entry.served, entry.advertised, entry.unloaded, bool(entry.failures)
