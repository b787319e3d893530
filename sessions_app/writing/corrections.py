"""Writer jobs that carry new facts to sessions."""

from collections.abc import Sequence

from sessions_app.core.ladder import Facts
from sessions_app.core.server_events import Correction
from sessions_app.limits import cache
from sessions_app.models import LimitEntry, Provider, Session
from sessions_app.writing.meters import MeterWriter, changing_meters
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage.probes import Answer, registry
from ullage.probes.runner import Outcome


def deliver(entry_id: int, outcome: Outcome[Answer], work: UnitOfWork) -> None:
    """Cache a probe's answer, and offer it to each session in the epoch in which it asked."""
    entry = LimitEntry.objects.filter(pk=entry_id).first()
    if entry is None:
        return  # The provider was edited or removed while the probe was out.
    if outcome.kind:
        automatic = Provider.objects.filter(pk=entry.provider_id, kind=registry.AUTO)
        automatic.exclude(detected_kind=outcome.kind).update(detected_kind=outcome.kind)
    before = _as_sessions_see_it(entry)
    cache.record(entry, outcome, work.now)
    work.changes.limits = True

    with changing_meters(work) as meters:
        _answer_waits(entry, outcome, work, meters)
        if _as_sessions_see_it(entry) != before:
            bound = Session.objects.open().filter(limit_entry=entry).values_list("pk", flat=True)
            work.sessions.by_id(list(bound))
            for session in work.sessions.loaded():
                if session.limit_entry_id == entry.pk and not session.meter.closed:
                    _correct(meters, session, meters.limits.facts(session, entry))


def resolve_again(session_ids: Sequence[int], work: UnitOfWork) -> None:
    """A provider or an override has changed, which may concern any open session."""
    work.changes.limits = True
    with changing_meters(work) as meters:
        for session in work.sessions.by_id(session_ids).values():
            if not session.meter.closed:
                bound_to = session.limit_entry_id
                _correct(meters, session, meters.limits.resolve(session, count_hit=False))
                if session.limit_entry_id != bound_to:
                    work.sessions.touch(session)


def _answer_waits(
    entry: LimitEntry, outcome: Outcome[Answer], work: UnitOfWork, meters: MeterWriter
) -> None:
    waits = list(entry.waits.order_by("pk").values_list("session_id", "epoch"))
    entry.waits.all().delete()
    sessions = work.sessions.by_id([session_id for session_id, _ in waits])
    for session_id, epoch in waits:
        # What a failed probe leaves in the cache is no news to drop.
        session = sessions[session_id]
        current = epoch == session.meter.epoch
        facts = meters.limits.facts(session, entry) if outcome.value or current else Facts()
        meters.tell(session, Correction(epoch, facts), (entry.provider_id, entry.model))


def _correct(meters: MeterWriter, session: Session, facts: Facts) -> None:
    if facts != session.meter.facts:
        provider = meters.limits.provider_of(session)
        subject = (provider.pk, session.meter.served_name) if provider else None
        meters.tell(session, Correction(session.meter.epoch, facts), subject)


def _as_sessions_see_it(entry: LimitEntry) -> tuple[object, ...]:
    return entry.served, entry.advertised, entry.unloaded, bool(entry.failures)
