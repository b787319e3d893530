from django.db import models

MAX_REASON_LENGTH = 500


class Rejection(models.Model):
    """The last time that something sent with a token was rejected."""

    token = models.OneToOneField(
        "Token", models.CASCADE, primary_key=True, related_name="rejection"
    )
    at = models.DateTimeField()
    reason = models.CharField(max_length=MAX_REASON_LENGTH)
    ongoing = models.BooleanField(help_text="No event was accepted with it, or has been since.")

    def __str__(self) -> str:
        return self.reason
