from django.contrib.auth.models import User
from django.db import models

from ullage.wire import MAX_NAME_LENGTH


class Watcher(models.Model):
    """A machine on which `ullage watch` is expected to run."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    source = models.CharField(max_length=MAX_NAME_LENGTH)
    token = models.ForeignKey("Token", models.CASCADE, related_name="+")
    heard_at = models.DateTimeField(help_text="When it was last known to be connected.")
    missing = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "source"], name="one_watcher")]

    def __str__(self) -> str:
        return self.source
