"""`aggregate`: restores what the ledger lacks, and never adds to what it holds."""

from contextlib import suppress
from datetime import datetime

from sessions_app.core.claims import remainder
from sessions_app.core.ledger import Counts
from sessions_app.core.server_events import Restored
from sessions_app.ledger import claims, counters
from sessions_app.ledger.twins import RECORDS
from sessions_app.models import Request, Session
from sessions_app.writing import relations
from sessions_app.writing.handlers.base import Applied, Arrival, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import Aggregate, InvalidEvent


def handle(event: Aggregate, arrival: Arrival, writers: Writers) -> Applied:
    session, was_fork = arrival.session, arrival.session.forked_from_id is not None
    effects = move_meter(event, arrival, writers)
    restore(writers, session, event, arrival.at)
    return Applied(effects, mark="fork" if session.forked_from_id and not was_fork else "")


def restore(writers: Writers, session: Session, saved: Aggregate, at: datetime) -> None:
    if saved.since and saved.totals and not saved.requests:
        totals = Counts.of(saved.totals, saved.totals.requests)
        counters.store(session, totals, saved.since, at, saved.models)
        writers.ledger.totals.judge_from(session, saved.since)
        return
    counted, reporter = saved.totals is not None, RECORDS if saved.secondhand else ""
    rows = [
        writers.ledger.requests.restore(
            session, call, min(call.at or at, at), named=counted, reporter=reporter
        )
        for call in saved.requests
    ]
    writers.meters.tell(session, Restored(rows[-1].counts.tokens, rows[-1].model))
    if saved.totals:
        _fork_from_shared_start(writers, session, rows)
        named = [(call.request, Counts.of(call)) for call in saved.requests]
        entries = [Counts.of(entry) for entry in saved.entries]
        if beyond := remainder(named, entries, Counts.of(saved.totals, saved.totals.requests)):
            claims.store(session, [key for key, _ in named], beyond, at)
            writers.ledger.totals.affected.add(session.pk)


def _fork_from_shared_start(writers: Writers, session: Session, rows: list[Request]) -> None:
    """A saved run that begins with another session's requests is a checkpoint of that session."""
    shared = [row for row in rows if row.session_id != session.pk]
    if shared and shared[0] is rows[0]:
        origin = writers.sessions.one(shared[-1].session_id)
        with suppress(InvalidEvent):
            relations.check(writers, session, None, origin)
            relations.fork(writers, session, origin, shared[-1].key, None)
