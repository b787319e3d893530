import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from sessions_app.models.tokens import digest_of
from ullage.wire import MAX_NAME_LENGTH

JOIN_LIFETIME = timedelta(minutes=10)
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
"""No two look alike, and they spell no word."""


class Machine(models.Model):
    """What a sender's machine has said of itself."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    source = models.CharField(max_length=MAX_NAME_LENGTH)
    token = models.ForeignKey("Token", models.CASCADE, related_name="+")
    version = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    agents = models.JSONField(default=list)
    heard_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "source"], name="one_machine")]

    def __str__(self) -> str:
        return self.source


class JoinRequestQuerySet(models.QuerySet["JoinRequest"]):
    def open(self) -> "JoinRequestQuerySet":
        return self.filter(created_at__gt=timezone.now() - JOIN_LIFETIME)

    def undecided(self, typed_code: str) -> "JoinRequestQuerySet":
        code = "".join(letter for letter in typed_code.upper() if letter.isalnum())
        return self.open().filter(code=code, user=None, refused=False)


class JoinRequest(models.Model):
    """A machine that waits for a member's approval. Deleted as it collects its token."""

    code = models.CharField(max_length=8, unique=True, help_text="For the person to compare.")
    digest = models.CharField(max_length=64, unique=True, help_text="Of the machine's secret.")
    source = models.CharField(max_length=MAX_NAME_LENGTH)
    version = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    refused = models.BooleanField(default=False)

    objects = JoinRequestQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.code[:4]}-{self.code[4:]}"

    def issue(self) -> str:
        """Save with a new code and secret, and return the secret. Only its hash is kept."""
        secret = secrets.token_urlsafe(32)
        self.code = "".join(secrets.choice(_LETTERS) for _ in range(8))
        self.digest = digest_of(secret)
        self.save()
        return secret
