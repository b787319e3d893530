"""Finding or making the user whom a provider has vouched for."""

import itertools
import re

from django.contrib.auth.models import User
from django.db import transaction

from sessions_app.core.sso import NotAdmitted, Person
from sessions_app.db.locks import lock_writes
from sessions_app.models import AuditKind, Identity, Membership, Team
from sessions_app.models.audit_log import acting_as, record
from sessions_app.models.teams import MAX_TEAM_NAME


def signed_in_as(issuer: str, person: Person, linking: User | None = None) -> User:
    """`linking` is signed in already, and has asked to be known as this person from now on."""
    with transaction.atomic(), acting_as("single sign-on"):
        lock_writes()
        known = User.objects.filter(identities__issuer=issuer, identities__subject=person.subject)
        user = known.first()
        if linking and user and user.pk != linking.pk:
            raise NotAdmitted(
                f"That sign-in already belongs to {user}. If that account was made by mistake, "
                "ask the first admin to delete it under Admin, and link again."
            )
        if user is None:
            user = linking or _with_verified_address(issuer, person) or _new_user(person)
            if Identity.objects.filter(issuer=issuer, user=user).exists():
                raise NotAdmitted(f"{user} already signs in as someone else at this provider.")
            Identity.objects.create(issuer=issuer, subject=person.subject, user=user)
            record(AuditKind.ROLE, f"Linked {user} to {issuer}", user.pk)
        if not user.is_active:
            raise NotAdmitted(f"{user} has been removed from this server. Ask its staff.")
        _follow_claims(user, person)
    return user


def _with_verified_address(issuer: str, person: Person) -> User | None:
    """An address may be given to someone else, so it never leads to a user who has signed in so."""
    # Outside ASCII, PostgreSQL takes some different letters for one when it ignores case.
    if not (person.email and person.email.isascii()):
        return None
    alike = list(User.objects.filter(email__iexact=person.email)[:2])
    is_free = len(alike) == 1 and not alike[0].identities.filter(issuer=issuer).exists()
    return alike[0] if is_free else None


def _new_user(person: Person) -> User:
    stem = re.sub(r"[^\w.+-]+", "-", User.normalize_username(person.name)).strip("-")[:100]
    stem = stem or "member"
    names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    name = next(one for one in names if not User.objects.filter(username__iexact=one).exists())
    return User.objects.create_user(name, person.email, is_staff=bool(person.is_staff))


def _follow_claims(user: User, person: Person) -> None:
    # A superuser is the way back in if the provider's groups are wrong.
    if person.is_staff is not None and person.is_staff != user.is_staff and not user.is_superuser:
        user.is_staff = person.is_staff
        user.save(update_fields=["is_staff"])
    if person.teams is None:
        return
    names = {name[:MAX_TEAM_NAME] for name in person.teams}
    teams = [
        Team.objects.filter(name__iexact=name).first() or Team.objects.create(name=name)
        for name in sorted(names)
    ]
    user.memberships.filter(from_claim=True).exclude(team__in=teams).delete()
    for team in teams:
        Membership.objects.get_or_create(team=team, user=user, defaults={"from_claim": True})
