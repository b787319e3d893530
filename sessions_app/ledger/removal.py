"""Taking out the usage of deleted sessions, some rows at a time, with every sum staying exact.

A deleted subagent's requests still explain its parent's counter. They do so both before and after
they are moved to `DeletedRequest`, so moving them changes no share.
"""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from sessions_app.core.ledger import COUNT_NAMES
from sessions_app.db.bulk import Texts, insert_all
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Claim, DeletedRequest, Deletion, Request, Session, Turn
from sessions_app.models.ledger import Usage

_LEFT_WITH_HEIR = ("user_id", "key", "at", "model", "cost", *COUNT_NAMES)


def deleted_requests(family: set[int]) -> list[QuerySet[Request] | QuerySet[DeletedRequest]]:
    """Those of the family's deleted subagents, unless they have been reported again."""
    inherited = Deletion.objects.filter(heir__in=family)
    leaving = list(Session.with_deleted.filter(deletion__in=inherited).values_list("pk", flat=True))
    is_back = Request.objects.filter(user=OuterRef("user"), key=OuterRef("key"))
    moved = DeletedRequest.objects.filter(~Exists(is_back), session__in=[*family, *leaving])
    return [moved, Request.objects.filter(session__in=leaving)]


def remove(rows: Sequence[Usage]) -> None:
    """Stored rows of one table, and of deleted sessions."""
    if not rows:
        return
    for user_id in {row.user_id for row in rows}:
        tallies, own = Tallies(), [row for row in rows if row.user_id == user_id]
        for row in own:
            tallies.count(row)
        tallies.take_from_stored(user_id)
        _leave_with_heirs([row for row in own if isinstance(row, Request)])
    type(rows[0])._default_manager.filter(pk__in=[row.pk for row in rows]).delete()


def first_used_at(ids: list[int]) -> datetime | None:
    firsts = (
        table.objects.filter(session__in=ids).aggregate(first=Min("at"))["first"]
        for table in (Request, Turn, Claim, Charge)
    )
    return min(filter(None, firsts), default=None)


def sharing_saved_runs(user_id: int, ids: list[int]) -> set[int]:
    """The sessions with a saved run whose lineage these sessions bear on."""
    runs = Claim.objects.filter(user=user_id, since=None)
    at_either_end = Request.objects.filter(
        Q(key=OuterRef("first_request")) | Q(key=OuterRef("last_request")),
        user=user_id,
        session__in=ids,
    )
    lineages = runs.filter(Q(session__in=ids) | Q(Exists(at_either_end))).values("first_request")
    return set(runs.filter(first_request__in=lineages).values_list("session", flat=True))


def _leave_with_heirs(rows: list[Request]) -> None:
    """Or the parent's own counter would hand the same tokens back as unattributed."""
    if not rows:
        return
    keys = Texts([row.key for row in rows])
    DeletedRequest.objects.filter(user=rows[0].user_id, key__among=keys).delete()
    holders = Session.with_deleted.filter(pk__in={row.session_id for row in rows})
    heirs = dict(holders.values_list("pk", "deletion__heir"))
    insert_all(
        [
            DeletedRequest(
                session_id=heir, **{name: getattr(row, name) for name in _LEFT_WITH_HEIR}
            )
            for row in rows
            if (heir := heirs[row.session_id])
        ]
    )
