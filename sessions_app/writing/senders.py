"""Keeping track of watchers that have gone, and of tokens that are offered in vain.

Each process vouches for the watchers that are connected to it, so one that nobody has vouched for
is missing, whether it ended or the process that held its socket did.
"""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q

from sessions_app.models import Token, Watcher
from sessions_app.models.sessions import RECENT
from sessions_app.writing.unit_of_work import UnitOfWork

GRACE = timedelta(seconds=10)

Machine = tuple[int, str]
"""A user's id and a source."""


def watcher_arrived(token_id: int, machine: Machine, work: UnitOfWork) -> None:
    user_id, source = machine
    if not Token.objects.filter(pk=token_id).exists():
        return
    # The machine has a good token now, so the one that it had before is no longer a problem.
    before = Watcher.objects.filter(user=user_id, source=source).values("token")
    Token.objects.filter(Q(pk__in=before) | Q(pk=token_id)).update(refused_at=None)
    Watcher.objects.update_or_create(
        user_id=user_id,
        source=source,
        defaults={"token_id": token_id, "heard_at": work.now, "missing": False},
    )
    work.changes.users.add(user_id)


def vouch_for(machines: Collection[Machine], work: UnitOfWork) -> None:
    rows = Watcher.objects.filter(user__in={user_id for user_id, _ in machines})
    present = [one for one in rows if (one.user_id, one.source) in machines]
    rows.filter(pk__in=[one.pk for one in present]).update(heard_at=work.now, missing=False)
    work.changes.users |= {one.user_id for one in present if one.missing}


def find_missing(work: UnitOfWork) -> None:
    lately = (work.now - GRACE, work.now + GRACE)
    gone = Watcher.objects.filter(missing=False).exclude(heard_at__range=lately)
    if users := set(gone.values_list("user", flat=True)):
        gone.update(missing=True)
        work.changes.users |= users


def forget_watcher(machine: Machine, work: UnitOfWork) -> None:
    """Until one connects from there again."""
    Watcher.objects.filter(user=machine[0], source=machine[1]).delete()
    work.changes.users.add(machine[0])


def dismiss_watcher(user_id: int, pk: int, work: UnitOfWork) -> None:
    Watcher.objects.filter(user=user_id, pk=pk, missing=True).delete()
    work.changes.users.add(user_id)


def token_refused(token: Token, work: UnitOfWork) -> None:
    stored = Token.objects.filter(pk=token.pk)
    stored.exclude(refused_at__gt=work.now - RECENT).update(refusal_dismissed=False)
    stored.update(refused_at=work.now)
    work.changes.users.add(token.user_id)


def dismiss_refusal(user_id: int, pk: int, work: UnitOfWork) -> None:
    """For as long as the token goes on being offered."""
    Token.objects.filter(user=user_id, pk=pk).update(refusal_dismissed=True)
    work.changes.users.add(user_id)
