"""What people do to their sessions: rename, archive, cap and delete."""

from collections.abc import Callable
from decimal import Decimal

from sessions_app.models import AlertKind, Budget, Session
from sessions_app.writing import archiving, deletion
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
        archiving.archive(work.sessions, session, work.now if archived else None)

    _edit(pk, change)


def set_budget(session_id: int, tokens: int | None, cost: Decimal | None, currency: str) -> None:
    """With neither cap, the budget is removed."""

    def change(work: UnitOfWork, session: Session) -> None:
        stored = Budget.objects.filter(session=session)
        if stored.filter(tokens=tokens, cost=cost, currency=currency).exists():
            return  # Unchanged, so an alert that it has raised still stands.
        stored.delete()
        if tokens is not None or cost is not None:
            Budget.objects.create(
                session_id=session_id, tokens=tokens, cost=cost, currency=currency
            )
        session.rearm(AlertKind.BUDGET)
        work.sessions.touch(session)

    _edit(session_id, change)


def delete(pk: int) -> bool:
    """With its subagents. Their usage leaves the reports, and their forks stand alone.

    It is hidden at once. False if it is so large that the server is still removing its rows.
    """
    return deletion.delete_session(pk)


def _edit(pk: int, change: Callable[[UnitOfWork, Session], None]) -> None:
    def job(work: UnitOfWork) -> None:
        for session in work.sessions.by_id([pk]).values():  # None, if it has just been deleted.
            change(work, session)

    writer.call(job, alone=True).result()
