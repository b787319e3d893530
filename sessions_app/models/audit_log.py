from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.contrib.auth.models import User
from django.db import models
from django.http import HttpRequest
from django.utils import timezone

_acting: ContextVar[HttpRequest | str] = ContextVar("acting", default="")
"""Empty in a command, which is run by whoever has the server's shell."""


class AuditKind(models.TextChoices):
    SIGN_IN = "sign-in", "Sign-ins"
    TOKEN = "token", "Tokens"
    ROLE = "role", "Roles and teams"
    PRICE = "price", "Prices"
    OVERRIDE = "override", "Overrides"
    BUDGET = "budget", "Budgets"


class AuditEntry(models.Model):
    """People are kept by name, so that deleting a user leaves the log as it was."""

    at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=20, choices=AuditKind.choices)
    actor = models.CharField(max_length=150, blank=True, help_text="Empty for the server's shell.")
    text = models.TextField()
    owner_id = models.BigIntegerField(null=True, help_text="The user whom it is about.")
    detail = models.TextField(blank=True, help_text="For those who see the owner's data in full.")
    private = models.BooleanField(default=False, help_text="So is the whole entry.")

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [models.Index(fields=["kind", "id"], name="audit_by_kind")]

    def __str__(self) -> str:
        return self.text


@contextmanager
def acting_as(who: HttpRequest | str) -> Iterator[None]:
    """A name, or a request, whose user is looked up only if there is something to record."""
    before = _acting.set(who)
    try:
        yield
    finally:
        _acting.reset(before)


def record(
    kind: AuditKind,
    text: str,
    owner_id: int | None = None,
    detail: str = "",
    *,
    private: bool = False,
) -> None:
    about = {"owner_id": owner_id, "detail": detail, "private": private}
    AuditEntry.objects.create(kind=kind, actor=_actor(), text=text, **about)


def _actor() -> str:
    if isinstance(request := _acting.get(), str):
        return request
    # The API leaves a token, or a user, in `auth`.
    caller = getattr(request, "auth", None) or getattr(request, "user", None)
    user = getattr(caller, "user", caller)
    return user.username if isinstance(user, User) else "a visitor"
