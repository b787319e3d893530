"""What people do to their sessions: rename, archive, cap and delete."""

from collections.abc import Callable
from decimal import Decimal

from django.db.models import Q

from sessions_app.core.ledger import COUNT_NAMES
from sessions_app.db.bulk import insert_all
from sessions_app.ledger.family import Subagents, namesakes, relatives_of
from sessions_app.ledger.tallies import Tallies
from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models import AlertKind, Budget, DeletedRequest, Request, Session
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer


def rename(pk: int, title: str) -> None:
    """An empty title gives the sender's back."""

    def change(work: UnitOfWork, session: Session) -> None:
        session.chosen_title = title
        work.sessions.touch(session)

    _edit(pk, change)


def set_archived(pk: int, archived: bool) -> None:
    def change(work: UnitOfWork, session: Session) -> None:
        for member in _with_subagents(work, session):
            member.archived_at = work.now if archived else None
            work.sessions.touch(member)

    _edit(pk, change)


def set_budget(session_id: int, tokens: int | None, cost: Decimal | None, currency: str) -> None:
    """With neither cap, the budget is removed."""

    def change(work: UnitOfWork, session: Session) -> None:
        Budget.objects.filter(session=session).delete()
        if tokens is not None or cost is not None:
            Budget.objects.create(
                session_id=session_id, tokens=tokens, cost=cost, currency=currency
            )
        session.rearm(AlertKind.BUDGET)
        work.sessions.touch(session)

    _edit(session_id, change)


def delete(pk: int) -> None:
    """With its subagents. Their usage leaves the reports, and their forks stand alone."""

    def change(work: UnitOfWork, session: Session) -> None:
        members = _with_subagents(work, session)
        doomed = [member.pk for member in members]
        Tallies.recounted(Q(session__in=doomed)).take_from_stored(session.user_id)
        if session.parent_id:
            _leave_counts_with(session.parent_id, doomed)
        forks = Session.objects.filter(forked_from__in=doomed).exclude(pk__in=doomed)
        for fork in work.sessions.by_id(forks.values_list("pk", flat=True)).values():
            fork.forked_from_id, fork.forked_after = None, ""
            work.sessions.touch(fork)
        # What their saved runs and counters leave unattributed may depend on the deleted rows.
        others = relatives_of(doomed) | {other.pk for other in namesakes(members)}
        ledger = LedgerWriter(work.sessions)
        for survivor in work.sessions.by_id(others - set(doomed)).values():
            ledger.totals.regroup(survivor)
        work.changes.alerts = True
        work.changes.users.add(session.user_id)
        work.sessions.delete(doomed)
        ledger.save()

    _edit(pk, change)


def _leave_counts_with(parent_id: int, doomed: list[int]) -> None:
    """Or the parent's own counter would hand the same tokens back as unattributed."""
    kept = ("user_id", "key", "at", "model", "cost", *COUNT_NAMES)
    DeletedRequest.objects.filter(session__in=doomed).update(session=parent_id)
    requests = Request.objects.filter(session__in=doomed)
    DeletedRequest.objects.filter(
        user__in=requests.values("user")[:1], key__in=requests.values("key")
    ).delete()
    insert_all([DeletedRequest(session_id=parent_id, **row) for row in requests.values(*kept)])


def _with_subagents(work: UnitOfWork, session: Session) -> list[Session]:
    below = Subagents([session]).below(session)
    return [session, *work.sessions.by_id(child.pk for child in below).values()]


def _edit(pk: int, change: Callable[[UnitOfWork, Session], None]) -> None:
    def job(work: UnitOfWork) -> None:
        for session in work.sessions.by_id([pk]).values():  # None, if it has just been deleted.
            change(work, session)

    writer.call(job, alone=True).result()
