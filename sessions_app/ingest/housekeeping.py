"""What people do to their sessions: rename, archive and delete."""

from collections.abc import Callable

from django.db.models import Q

from sessions_app.ingest.batch import Batch
from sessions_app.ingest.writer import writer
from sessions_app.ledger.counters import namesakes
from sessions_app.ledger.family import Subagents, relatives_of
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Session


def rename(pk: int, title: str) -> None:
    """An empty title gives the sender's back."""

    def change(batch: Batch, session: Session) -> None:
        session.chosen_title = title
        batch.sessions.touch(session)

    _edit(pk, change)


def set_archived(pk: int, archived: bool) -> None:
    def change(batch: Batch, session: Session) -> None:
        for member in _with_subagents(batch, session):
            member.archived_at = batch.now if archived else None
            batch.sessions.touch(member)

    _edit(pk, change)


def delete(pk: int) -> None:
    """With its subagents. Their usage leaves the reports, and their forks stand alone."""

    def change(batch: Batch, session: Session) -> None:
        members = _with_subagents(batch, session)
        doomed = [member.pk for member in members]
        Tallies.recounted(Q(session__in=doomed)).take_from_stored(session.user_id)
        forks = Session.objects.filter(forked_from__in=doomed).exclude(pk__in=doomed)
        for fork in batch.sessions.by_id(forks.values_list("pk", flat=True)).values():
            fork.forked_from_id, fork.forked_after = None, ""
            batch.sessions.touch(fork)
        # What their saved runs and counters leave unattributed may depend on the deleted rows.
        others = relatives_of(doomed) | {other.pk for other in namesakes(members)}
        for survivor in batch.sessions.by_id(others - set(doomed)).values():
            batch.book.regroup(survivor)
        batch.changes.alerts = True
        batch.changes.users.add(session.user_id)
        Session.objects.filter(pk__in=doomed).delete()

    _edit(pk, change)


def _with_subagents(batch: Batch, session: Session) -> list[Session]:
    below = Subagents([session]).below(session)
    return [session, *batch.sessions.by_id(child.pk for child in below).values()]


def _edit(pk: int, change: Callable[[Batch, Session], None]) -> None:
    def work(batch: Batch) -> None:
        for session in batch.sessions.by_id([pk]).values():  # None, if it has just been deleted.
            change(batch, session)

    writer.call(work, alone=True).result()
