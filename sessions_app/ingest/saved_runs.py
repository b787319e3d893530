"""An `aggregate` event: it restores what the ledger lacks, and never adds to what it holds."""

from contextlib import suppress
from datetime import datetime

from sessions_app.core.claims import remainder
from sessions_app.core.ledger import Counts
from sessions_app.core.signals import Restored
from sessions_app.ingest import kinship
from sessions_app.ingest.batch import Batch
from sessions_app.ledger import claims, counters
from sessions_app.models import Request, Session
from ullage.events import Aggregate, InvalidEvent


def restore(batch: Batch, session: Session, saved: Aggregate, at: datetime) -> None:
    if saved.since and saved.totals and not saved.requests:
        counters.store(session, Counts.of(saved.totals, saved.totals.requests), saved.since, at)
        batch.book.affected.add(session.pk)
        return
    counted = saved.totals is not None
    rows = [
        batch.book.restore(session, call, min(call.at or at, at), named=counted)
        for call in saved.requests
    ]
    batch.signal(session, Restored(rows[-1].counts.tokens, rows[-1].model))
    if saved.totals:
        _fork_from_shared_start(batch, session, rows)
        named = [(call.request, Counts.of(call)) for call in saved.requests]
        entries = [Counts.of(entry) for entry in saved.entries]
        if beyond := remainder(named, entries, Counts.of(saved.totals, saved.totals.requests)):
            claims.store(session, [key for key, _ in named], beyond, at)


def _fork_from_shared_start(batch: Batch, session: Session, rows: list[Request]) -> None:
    """A saved run that begins with another session's requests is a checkpoint of that session."""
    shared = [row for row in rows if row.session_id != session.pk]
    if shared and shared[0] is rows[0]:
        origin = batch.sessions.one(shared[-1].session_id)
        with suppress(InvalidEvent):
            kinship.check(batch, session, None, origin)
            kinship.fork(batch, session, origin, shared[-1].key, None)
