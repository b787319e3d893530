from django.contrib.auth.models import User
from django.db import models


class Trace(models.Model):
    """The shape of a recent OpenTelemetry trace, whose later spans may change what counts."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=32, help_text="Its id, in hex.")
    spans = models.TextField(help_text="JSON: ids, names and counts.")
    updated_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="one_trace")]

    def __str__(self) -> str:
        return self.name
