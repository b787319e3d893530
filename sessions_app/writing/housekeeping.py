"""What people do to their sessions: rename, archive, cap and delete."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from django.core.exceptions import PermissionDenied

from sessions_app.ledger import budgets
from sessions_app.models import AlertKind, AuditKind, Budget, Session
from sessions_app.models.audit_log import record
from sessions_app.models.period_budgets import caps_text
from sessions_app.models.viewer import Viewer
from sessions_app.writing import archiving, deletion, erasing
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
    _edit(session_id, partial(_replace_budget, tokens=tokens, cost=cost, currency=currency))


def set_budget_as(
    viewer: Viewer, found: Session, tokens: int | None, cost: Decimal | None, currency: str
) -> None:
    """Raises `PermissionDenied` for a member who would change what staff have set."""
    by_staff, outcomes = viewer.may_administer, list[bool | None]()

    def change(work: UnitOfWork, session: Session) -> None:
        stored = Budget.objects.filter(session=session)
        if not by_staff and stored.filter(by_staff=True).exists():
            outcomes.append(None)
        else:
            outcomes.append(_replace_budget(work, session, tokens, cost, currency))
            stored.update(by_staff=by_staff)

    _edit(found.pk, change)
    if None in outcomes:
        raise PermissionDenied("Staff have set this budget, so only staff may change it.")
    if any(outcomes):
        done = f"Set the budget of a session of {found.user}: {caps_text(tokens, cost, currency)}"
        record(AuditKind.BUDGET, done, found.user_id, found.get_absolute_url(), private=True)


def delete(pk: int) -> bool:
    """With its subagents. Their usage leaves the reports, unless the server keeps spend.

    It is hidden at once. False if it is so large that the server is still removing its rows.
    """
    return deletion.delete_session(pk)


def delete_as(viewer: Viewer, found: Session) -> bool:
    """Raises `PermissionDenied` for a member who would lift a budget that staff have set."""
    if not (viewer.may_administer or erasing.keeps_spend()) and budgets.is_capped_by_staff(found):
        raise PermissionDenied(
            "It counts towards a budget that staff have set. You can archive it."
        )
    deletion.log_refund(found.user_id, "a session")
    return delete(found.pk)


def _replace_budget(
    work: UnitOfWork, session: Session, tokens: int | None, cost: Decimal | None, currency: str
) -> bool:
    """Returns whether that is a change."""
    stored = Budget.objects.filter(session=session)
    if stored.filter(tokens=tokens, cost=cost, currency=currency).exists():
        return False  # So an alert that it has raised still stands.
    had_one, has_cap = stored.delete()[0], tokens is not None or cost is not None
    if has_cap:
        Budget.objects.create(session_id=session.pk, tokens=tokens, cost=cost, currency=currency)
    session.rearm(AlertKind.BUDGET)
    work.sessions.touch(session)
    work.changes.users.add(session.user_id)
    return bool(had_one) or has_cap


def _edit(pk: int, change: Callable[[UnitOfWork, Session], object]) -> None:
    def job(work: UnitOfWork) -> None:
        for session in work.sessions.by_id([pk]).values():  # None, if it has just been deleted.
            change(work, session)

    writer.call(job, alone=True).result()
