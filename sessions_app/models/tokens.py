import hashlib
import secrets
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import models, transaction
from django.utils import timezone

from sessions_app.models.audit_log import AuditKind, record

PREFIX_LENGTH = 11


class Scope(models.TextChoices):
    INGEST = "ingest", "ingest: send events"
    READ = "read", "read: the JSON API"
    ADMIN = "admin", "admin: both, budgets, and provider limits for staff"


def digest_of(secret: str) -> str:
    # Secrets are 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenQuerySet(models.QuerySet["Token"]):
    def usable(self) -> "TokenQuerySet":
        return self.filter(revoked_at=None, user__is_active=True)

    def allowing(self, scope: Scope) -> "TokenQuerySet":
        return self.usable().filter(scope__in=[scope, Scope.ADMIN])

    def still_ingesting(self, ids: set[int]) -> set[int]:
        """Those of these tokens that may send events at this moment."""
        return set(self._last_heard(ids))

    def note_events(self, ids: set[int], now: datetime) -> tuple[set[int], bool]:
        """Those of these tokens that may send events, and whether any was noted as heard."""
        heard = self._last_heard(ids)
        if due := [pk for pk, at in heard.items() if at is None or now - at > timedelta(minutes=1)]:
            self.filter(pk__in=due).update(last_event_at=now)
        return set(heard), bool(due)

    def _last_heard(self, ids: set[int]) -> dict[int, datetime | None]:
        return dict(
            self.allowing(Scope.INGEST).filter(pk__in=ids).values_list("pk", "last_event_at")
        )

    def find(self, secret: str) -> "Token | None":
        return self.select_related("user").filter(digest=digest_of(secret)).first()

    def meant_by(self, secret: str) -> "Token | None":
        """The token itself or, if it was copied wrongly, the unused one that begins alike."""
        if found := self.find(secret):
            return found
        start = secret[:PREFIX_LENGTH]
        unused = self.allowing(Scope.INGEST).filter(last_event_at=None)
        return unused.filter(prefix=start).last() if start.isprintable() else None

    def revoke(self) -> int:
        with transaction.atomic():
            live = self.filter(revoked_at=None)
            for token in live.select_related("user"):
                token.log("Revoked")
            return live.update(revoked_at=timezone.now())


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, help_text="Also the default source of its events.")
    scope = models.CharField(max_length=10, choices=Scope.choices, default=Scope.INGEST)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    last_event_at = models.DateTimeField(null=True, editable=False, help_text="To the minute.")
    revoked_at = models.DateTimeField(null=True, editable=False)
    refused_at = models.DateTimeField(null=True, editable=False, help_text="To the minute.")
    refusal_dismissed = models.BooleanField(default=False, editable=False)

    objects = TokenQuerySet.as_manager()

    secret = ""
    """Known only to the instance that issued it."""

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)"

    def issue(self) -> str:
        """Save with a new secret and return it. Only its hash is kept."""
        self.secret = f"ullage_{secrets.token_urlsafe(32)}"
        self.digest, self.prefix = digest_of(self.secret), self.secret[:PREFIX_LENGTH]
        with transaction.atomic():
            self.save()
            self.log("Made")
        return self.secret

    def log(self, done: str) -> None:
        text = f"{done} the {self.scope} token {self.prefix}… of {self.user}"
        record(AuditKind.TOKEN, text, self.user_id, self.name)
