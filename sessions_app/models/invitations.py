import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from sessions_app.models.tokens import digest_of

LIFETIME = timedelta(days=7)


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        """One is void once its author could no longer have made it."""
        by_staff = self.filter(author__is_staff=True, author__is_active=True)
        return by_staff.filter(created_at__gt=timezone.now() - LIFETIME)

    def with_secret(self, secret: str) -> "InvitationQuerySet":
        return self.open().filter(digest=digest_of(secret))


class Invitation(models.Model):
    """Deleted as it is used."""

    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    note = models.CharField("For whom", max_length=100, blank=True)
    as_staff = models.BooleanField("As staff, who manage the server", default=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = InvitationQuerySet.as_manager()

    def __str__(self) -> str:
        return self.note or "invitation"

    def issue(self) -> str:
        """Save with a new secret and return it. Only its hash is kept."""
        secret = secrets.token_urlsafe(32)
        self.digest = digest_of(secret)
        self.save()
        return secret
