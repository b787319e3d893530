from django.contrib.auth.models import User
from django.db import models


class Deletion(models.Model):
    """A session with its subagents, or a user, that is hidden and still has rows to remove."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    whole_user = models.BooleanField(default=False)
    heir = models.BigIntegerField(null=True, help_text="The parent, whose counter holds its calls.")
    total = models.PositiveBigIntegerField(default=0, help_text="Rows, or 0 until counted.")
    removed = models.PositiveBigIntegerField(default=0)
    erasing = models.JSONField(null=True, help_text="Where spend stays: how far it has got.")
    all_through = models.BigIntegerField(
        null=True, help_text="The user's data is to go, with their sessions up to this id."
    )

    def __str__(self) -> str:
        if self.all_through is not None:
            return f"the data of {self.user.username}"
        return f"the user {self.user.username}" if self.whole_user else "a session"

    @property
    def percent(self) -> int:
        return min(self.removed * 100 // self.total, 99) if self.total else 0


class DeletedSession(models.Model):
    """Enough to know a deleted session's events when they come again, and nothing readable."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32, unique=True, help_text="Of what identified it.")
    deleted_at = models.DateTimeField(db_index=True)
    fills = models.JSONField(default=list, help_text="Digests of its latest readings.")
    subagents = models.JSONField(default=list, help_text="Ids of those that have named it since.")

    def __str__(self) -> str:
        return self.digest


def leaving_users() -> "models.QuerySet[Deletion, int]":
    return Deletion.objects.filter(whole_user=True).values_list("user", flat=True)
