"""Deleting in two parts: hide at once, then remove the rows in short steps.

Hiding settles all that depends on the sessions. A step only takes rows out of their tables and
tallies, so everything is exact between any two, and any process can take the next.
"""

from contextlib import suppress
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import CharField, F, Max, Q, QuerySet
from django.db.models.functions import Cast

from sessions_app import models
from sessions_app.db.errors import Unavailable
from sessions_app.db.locks import lock_writes
from sessions_app.ledger import budgets, removal, tallies
from sessions_app.ledger.family import Subagents, below, namesakes, relatives_of
from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models import AuditKind, Deletion, Session
from sessions_app.models.audit_log import acting_as, record
from sessions_app.writing import deleted_sessions, erasing
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

ROWS_PER_STEP = 200
SESSIONS_PER_STEP = 20
ROWS_AT_ONCE = 5_000
"""With no more than this, a deletion is finished for whoever asked, before they get an answer."""

_USAGE = (models.Request, models.Turn, models.Charge, models.Claim)
_HISTORY = (
    *(models.Event, models.Compaction, models.Correction, models.DeletedRequest),
    *(models.ToolUse, models.CacheMiss, models.Overflow),
)
_SHOWN_OR_OBEYED = (models.Alert, models.Budget, models.LimitWait, models.WindowEvidence)
_OF_USERS: dict[Any, str] = {
    **dict.fromkeys((models.Alert, models.Trace), "user"),
    **dict.fromkeys((models.QuotaReading, models.QuotaWindow), "quota__user"),
    models.Quota: "user",
}


def delete_session(pk: int) -> bool:
    """With its subagents. True if it is wholly gone, and false if the server goes on with it."""
    total = _rows_of(below({pk}))
    begun = writer.call(partial(_hide, pk, total), alone=True).result()
    return begun is None or _finish_if_small(begun.pk, total)


def delete_data(user_id: int) -> bool:
    """Every session that the user has now, and their quotas and alerts. True once it is gone."""
    sessions = Session.objects.filter(user=user_id, erased_at=None)
    total = _rows_of(sessions.values_list("pk", flat=True))

    def begin(work: UnitOfWork) -> int:
        newest = sessions.aggregate(pk=Max("pk", default=0))["pk"]
        work.changes.users.add(user_id)
        return Deletion.objects.create(user_id=user_id, all_through=newest, total=total).pk

    log_refund(user_id, "all sessions")
    return _finish_if_small(writer.call(begin, alone=True).result(), total)


def log_refund(user_id: int, what: str) -> None:
    """Tells staff why a budget has room again."""
    if not erasing.keeps_spend() and models.PeriodBudget.objects.concerning(user_id).exists():
        whose = User.objects.get(pk=user_id)
        record(
            AuditKind.BUDGET, f"Deleted {what} of {whose}, whose spend left the budgets", user_id
        )


def delete_user(user: User) -> None:
    """May be called in a transaction, as the admin does, where the writer could not be awaited."""
    with transaction.atomic():
        lock_writes([user.pk])
        User.objects.filter(pk=user.pk).update(is_active=False)
        record(AuditKind.ROLE, f"Deleted {user}")
        begun, _ = Deletion.objects.get_or_create(user=user, whole_user=True)
        transaction.on_commit(partial(_count_and_finish_if_small, begun))


def hide_session(pk: int, total: int, work: UnitOfWork) -> Deletion | None:
    """None if it has just been deleted."""
    if (session := Session.objects.filter(pk=pk).first()) is None:
        return None
    members = [session, *Subagents([session]).below(session)]
    ids, ledger = [member.pk for member in members], LedgerWriter(work.sessions)
    _unsettle_survivors(members, ledger, work)

    begun = Deletion.objects.create(user_id=session.user_id, heir=session.parent_id, total=total)
    Deletion.objects.filter(heir__in=ids).update(heir=session.parent_id)
    deleted_sessions.remember(members, work.now)
    # These bear on other sessions' claims, and hold digests that a new session may need.
    removal.remove(list(models.Claim.objects.filter(session__in=ids)))
    for table in _SHOWN_OR_OBEYED:
        table.objects.filter(session__in=ids).delete()
    Session.objects.filter(pk__in=ids).update(
        deletion=begun,
        # No sender has an empty source, so the name is free again.
        source="",
        name=Cast("pk", CharField()),
        global_id="",
        parent=None,
        forked_from=None,
        limit_entry=None,
        version=F("version") + 1,
    )
    ledger.save()
    work.changes.alerts = True
    work.changes.users.add(session.user_id)
    return begun


def step(pk: int, work: UnitOfWork) -> bool:
    """True once nothing is left of this deletion."""
    if (deletion := Deletion.objects.filter(pk=pk).first()) is None:
        return True
    return not _advance(deletion, work)


def _hide(pk: int, total: int, work: UnitOfWork) -> Deletion | None:
    return (erasing.hide_session if erasing.keeps_spend() else hide_session)(pk, total, work)


def _advance(deletion: Deletion, work: UnitOfWork) -> int:
    """Returns how many rows went. With none, the deletion is over."""
    if deletion.erasing is not None:
        removed = erasing.erase_some(deletion.erasing)
    elif deletion.all_through is not None:
        removed = _next_session(deletion, work) or _remove_rows_of_user(deletion)
    else:
        ids = list(_sessions_of(deletion)[:SESSIONS_PER_STEP])
        removed = _remove_rows_of_user(deletion) or _remove_sessions(ids, deletion)
    shown, deletion.removed = deletion.percent, deletion.removed + removed
    if not removed or deletion.percent != shown:
        work.changes.users.add(deletion.user_id)
    if removed:
        deletion.save(update_fields=["removed", "erasing"])
    elif deletion.whole_user:
        work.changes.alerts = True
        with acting_as("Ullage"):
            deletion.user.delete()
    else:
        tallies.delete_empty(models.Tally.objects.filter(user=deletion.user_id))
        work.changes.alerts |= deletion.all_through is not None
        deletion.delete()
    return removed


def _next_session(of_all: Deletion, work: UnitOfWork) -> int:
    """One at a time, since hiding a session settles its whole family."""
    own = Deletion.objects.filter(user=of_all.user_id, all_through=None, whole_user=False)
    if under_way := own.first():
        return _advance(under_way, work) or 1
    left = Session.objects.filter(user=of_all.user_id, erased_at=None, pk__lte=of_all.all_through)
    # Those with no parent first, as each takes its subagents along.
    if session := left.filter(parent=None).first() or left.first():
        # A member may always delete their data, but not lift a budget that way.
        is_capped = not session.user.is_staff and budgets.is_capped_by_staff(session)
        (erasing.hide_session if is_capped else _hide)(session.pk, 0, work)
    return int(session is not None)


def _unsettle_survivors(members: list[Session], ledger: LedgerWriter, work: UnitOfWork) -> None:
    """What their saved runs, counters and costs leave unattributed may depend on the members."""
    head, ids = members[0], [member.pk for member in members]
    others = relatives_of(ids) | removal.sharing_saved_runs(head.user_id, ids)
    ledger.totals.affected |= work.sessions.by_id(others - set(ids)).keys()

    judges = {other.pk for other in namesakes(members)} - set(ids)
    judges |= {head.parent_id} if head.parent_id else set()
    if judges and (since := removal.first_used_at(ids)):
        for judge in work.sessions.by_id(judges).values():
            ledger.totals.judge_from(judge, since)

    forks = Session.objects.filter(forked_from__in=ids).exclude(pk__in=ids)
    for fork in work.sessions.by_id(forks.values_list("pk", flat=True)).values():
        fork.forked_from_id, fork.forked_after = None, ""
        work.sessions.touch(fork)
        if fork.meter.costs:
            ledger.totals.regroup(fork)


def _sessions_of(deletion: Deletion) -> QuerySet[Session, int]:
    whose = Q(user=deletion.user_id) if deletion.whole_user else Q(deletion=deletion)
    return Session.with_deleted.filter(whose).values_list("pk", flat=True)


def _remove_sessions(ids: list[int], deletion: Deletion) -> int:
    """Usage first, so that reports are right the soonest. Returns how many rows went."""
    room = ROWS_PER_STEP
    for usage in _USAGE:
        rows = list(usage.objects.filter(session__in=ids)[:room])
        removal.remove(rows)
        if not (room := room - len(rows)):
            return ROWS_PER_STEP
    for table in _HISTORY:
        stored = table.objects.filter(session__in=ids)
        some = table.objects.filter(pk__in=list(stored.values_list("pk", flat=True)[:room]))
        is_inherited = table is models.DeletedRequest and deletion.heir
        room -= some.update(session=deletion.heir) if is_inherited else some.delete()[0]
        if not room:
            return ROWS_PER_STEP
    Deletion.objects.filter(heir__in=ids).update(heir=None)
    Session.with_deleted.filter(pk__in=ids).delete()
    return ROWS_PER_STEP - room + len(ids)


def _remove_rows_of_user(deletion: Deletion) -> int:
    tables = _OF_USERS if deletion.whole_user or deletion.all_through is not None else {}
    if deletion.whole_user:  # One who stays needs these, or their watcher would send it all again.
        tables = tables | {models.DeletedSession: "user"}
    for table, owner in tables.items():
        theirs = table.objects.filter(**{owner: deletion.user_id}).values_list("pk", flat=True)
        if removed := table.objects.filter(pk__in=theirs[:ROWS_PER_STEP]).delete()[0]:
            return int(removed)
    return 0


def _rows_of(ids: set[int] | QuerySet[Session, int]) -> int:
    """Counted outside the writer, since it takes a while."""
    sessions = Session.with_deleted.filter(pk__in=ids).count()
    tables = (*_USAGE, *_HISTORY)
    return sessions + sum(table.objects.filter(session__in=ids).count() for table in tables)


def _count_and_finish_if_small(begun: Deletion) -> None:
    total = _rows_of(_sessions_of(begun))

    def note(work: UnitOfWork) -> None:
        Deletion.objects.filter(pk=begun.pk).update(total=F("removed") + total)
        work.changes.alerts = True
        work.changes.users.add(begun.user_id)

    with suppress(Unavailable):
        writer.call(note, alone=True).result()
        _finish_if_small(begun.pk, total)


def _finish_if_small(pk: int, total: int) -> bool:
    done = False
    # The deletion itself is stored, and the writer has logged the cause.
    with suppress(Unavailable):
        while total <= ROWS_AT_ONCE and not done:
            done = writer.call(partial(step, pk), alone=True).result()
    return done
