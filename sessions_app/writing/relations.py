"""Linking a session to its parent and to the session that it was forked from."""

from datetime import datetime

from sessions_app.core import identity
from sessions_app.core.server_events import Forked
from sessions_app.models import Session
from sessions_app.writing.writers import Writers
from ullage.events import InvalidEvent

MAX_CHAIN = 200


def check(
    writers: Writers, session: Session, parent: Session | None, origin: Session | None
) -> None:
    for field, relative, chain_of in (
        ("parent", parent, writers.sessions.parents_of),
        ("forked_from", origin, writers.sessions.origins_of),
    ):
        if relative is None:
            continue
        if (known := chain_of(session)) and known[0] is not relative:
            raise InvalidEvent(f"{field}: the session already has {known[0].name!r}")
        chain = [relative, *chain_of(relative)]
        if session in chain:
            raise InvalidEvent(f"{field}: {relative.name!r} would make a cycle")
        if len(chain) > MAX_CHAIN:
            raise InvalidEvent(f"{field}: the chain is longer than {MAX_CHAIN} sessions")


def nest(writers: Writers, session: Session, parent: Session) -> None:
    if session.parent_id is None:
        session.parent_id = parent.pk
        session.archived_at = session.archived_at or parent.archived_at
        if parent.global_id and not session.global_id:
            session.global_id = identity.subagent_id(session.name)
        if session.totals.own.tokens or session.meter.costs or session.children.exists():
            writers.ledger.totals.regroup(session)
        writers.ledger.totals.affected.add(session.pk)


def fork(
    writers: Writers, session: Session, origin: Session, after: str | None, at: datetime | None
) -> None:
    """The fork point is fixed once, so that a repeated `open` inherits nothing more."""
    if session.forked_from_id is not None:
        return
    session.forked_from_id, session.forked_after = origin.pk, after or ""
    session.forked_at, session.forked_position = at, origin.last_position
    writers.ledger.totals.affected.add(session.pk)
    writers.ledger.requests.cede_to_origins(session)
    row = writers.ledger.rows.find(session.user_id, after) if after else None
    writers.meters.tell(
        session, Forked(origin.meter, row.counts.tokens if row and row.context else None)
    )
