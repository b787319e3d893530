"""Writer jobs that carry new facts to sessions."""

from collections.abc import Sequence

from sessions_app.core.ladder import Facts
from sessions_app.core.signals import Correction
from sessions_app.ingest.batch import Batch
from sessions_app.limits import cache
from sessions_app.limits.probes import Answer, registry
from sessions_app.limits.runner import Outcome
from sessions_app.models import LimitEntry, Provider, Session


def deliver(entry_id: int, outcome: Outcome[Answer], batch: Batch) -> None:
    """Cache a probe's answer, and offer it to each session in the epoch in which it asked."""
    batch.limits.settle()
    entry = LimitEntry.objects.filter(pk=entry_id).first()
    if entry is None:
        return  # The provider was edited or removed while the probe was out.
    if outcome.kind:
        automatic = Provider.objects.filter(pk=entry.provider_id, kind=registry.AUTO)
        automatic.exclude(detected_kind=outcome.kind).update(detected_kind=outcome.kind)
    before = _as_sessions_see_it(entry)
    cache.record(entry, outcome, batch.now)
    batch.changes.limits = True

    waits = list(entry.waits.order_by("pk").values_list("session_id", "epoch"))
    entry.waits.all().delete()
    sessions = batch.sessions.by_id([session_id for session_id, _ in waits])
    for session_id, epoch in waits:
        # What a failed probe leaves in the cache is no news to drop.
        session = sessions[session_id]
        current = epoch == session.meter.epoch
        facts = batch.limits.facts(session, entry) if outcome.value or current else Facts()
        batch.signal(session, Correction(epoch, facts), (entry.provider_id, entry.model))

    if _as_sessions_see_it(entry) != before:
        bound = Session.objects.open().filter(limit_entry=entry).values_list("pk", flat=True)
        batch.sessions.by_id(list(bound))
        for session in batch.sessions.loaded():
            if session.limit_entry_id == entry.pk and not session.meter.closed:
                _correct(batch, session, batch.limits.facts(session, entry))


def resolve_again(session_ids: Sequence[int], batch: Batch) -> None:
    """A provider or an override has changed, which may concern any open session."""
    batch.changes.limits = True
    for session in batch.sessions.by_id(session_ids).values():
        if not session.meter.closed:
            bound_to = session.limit_entry_id
            _correct(batch, session, batch.limits.resolve(session, count_hit=False))
            if session.limit_entry_id != bound_to:
                batch.sessions.touch(session)


def _correct(batch: Batch, session: Session, facts: Facts) -> None:
    if facts != session.meter.facts:
        provider = batch.limits.provider_of(session)
        subject = (provider.pk, session.meter.served_name) if provider else None
        batch.signal(session, Correction(session.meter.epoch, facts), subject)


def _as_sessions_see_it(entry: LimitEntry) -> tuple[object, ...]:
    return entry.served, entry.advertised, entry.unloaded, bool(entry.failures)
