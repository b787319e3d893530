"""Changing a member's role and teams, and removing them. The server always keeps some staff."""

from collections.abc import Mapping

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction

from sessions_app.db.locks import lock_writes
from sessions_app.models import Membership, Team


def change(actor: User, member: User, *, is_staff: bool, places: Mapping[Team, str]) -> None:
    """A place is `lead`, `member`, or empty for none."""
    with transaction.atomic():
        lock_writes()
        member.refresh_from_db()
        if member.is_staff != is_staff:
            _check_may_change(actor, member)
            member.is_staff, member.is_superuser = is_staff, member.is_superuser and is_staff
            member.save(update_fields=["is_staff", "is_superuser"])
        for team, place in places.items():
            if place:
                Membership.objects.update_or_create(
                    team=team, user=member, defaults={"is_lead": place == "lead"}
                )
            else:
                Membership.objects.filter(team=team, user=member).delete()


def set_active(actor: User, member: User, is_active: bool) -> None:
    """`deactivation.py` ends their tokens and sign-ins. Their usage and their teams stay."""
    with transaction.atomic():
        lock_writes()
        member.refresh_from_db()
        _check_may_change(actor, member)
        member.is_active = is_active
        member.save(update_fields=["is_active"])


def _check_may_change(actor: User, member: User) -> None:
    if actor.pk == member.pk:
        raise PermissionDenied("You cannot change your own role, or remove yourself.")
    if member.is_superuser and not actor.is_superuser:
        raise PermissionDenied(f"{member} is a superuser, whom only a superuser may change.")
    # Two who remove each other at once would otherwise leave nobody.
    if not User.objects.filter(pk=actor.pk, is_staff=True, is_active=True).exists():
        raise PermissionDenied("You are no longer staff.")
