from django.contrib.auth.models import User
from django.db import models

from ullage.wire import MAX_NAME_LENGTH


class LimitEntry(models.Model):
    """The probe cache: what one provider last said about one model."""

    provider = models.ForeignKey("Provider", models.CASCADE, related_name="entries")
    model = models.CharField(max_length=MAX_NAME_LENGTH)

    served = models.PositiveIntegerField(null=True)
    served_field = models.CharField(max_length=200, blank=True)
    served_at = models.DateTimeField(null=True)
    advertised = models.PositiveIntegerField(null=True)
    advertised_field = models.CharField(max_length=200, blank=True)
    unloaded = models.BooleanField(default=False)

    probed_at = models.DateTimeField(null=True)
    latency_ms = models.PositiveIntegerField(null=True)
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)
    hits = models.PositiveBigIntegerField(default=0)

    due_at = models.DateTimeField(db_index=True)
    claimed_at = models.DateTimeField(null=True, help_text="When the probe in flight began.")
    requested = models.BooleanField(default=False, help_text="Probe even if no session uses it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "model"], name="one_entry")]
        verbose_name_plural = "limit entries"

    def __str__(self) -> str:
        return f"{self.provider} {self.model}"


class ProviderStatus(models.Model):
    """Whether the server itself answers, apart from any one model's trouble."""

    provider = models.OneToOneField("Provider", models.CASCADE, related_name="status")
    checked_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    due_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "provider statuses"

    def __str__(self) -> str:
        return f"status of {self.provider}"


class LimitWait(models.Model):
    """A session asked for an entry in this epoch, and is owed the answer."""

    entry = models.ForeignKey(LimitEntry, models.CASCADE, related_name="waits")
    session = models.ForeignKey("Session", models.CASCADE, related_name="+")
    epoch = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["entry", "session", "epoch"], name="one_wait")
        ]

    def __str__(self) -> str:
        return f"session {self.session_id}, epoch {self.epoch}"


class LimitChange(models.Model):
    """A limit's history, which outlives the cache."""

    provider = models.ForeignKey("Provider", models.CASCADE, related_name="changes")
    model = models.CharField(max_length=MAX_NAME_LENGTH)
    at = models.DateTimeField()
    origin = models.CharField(max_length=20)
    tokens = models.PositiveIntegerField(null=True)
    note = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["provider", "model"])]

    def __str__(self) -> str:
        return f"{self.model} {self.origin} {self.tokens}"


class NotDisproved(models.Manager["RememberedLimit"]):
    def get_queryset(self) -> models.QuerySet["RememberedLimit"]:
        return super().get_queryset().exclude(tokens=0)


class RememberedLimit(models.Model):
    """The size that an agent last confirmed for a provider and model, or 0 once disproved."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    agent = models.CharField(max_length=MAX_NAME_LENGTH)
    provider = models.TextField(blank=True, help_text="Case-folded.")
    model = models.CharField(max_length=MAX_NAME_LENGTH)
    tokens = models.PositiveIntegerField()
    at = models.DateTimeField(null=True, help_text="When. Earlier releases did not note it.")

    objects = NotDisproved()
    with_disproved = models.Manager["RememberedLimit"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["user", "agent", "provider", "model"], name="one_remembered_limit"
            )
        ]

    def __str__(self) -> str:
        return f"{self.agent} {self.model}: {self.tokens:,}"


class ObservedPoint(models.Model):
    """The fill at which a user's agent last compacted by itself, with one size of window."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    agent = models.CharField(max_length=MAX_NAME_LENGTH, help_text="Its canonical name.")
    window = models.PositiveIntegerField()
    tokens = models.PositiveIntegerField()
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "agent", "window"], name="one_observed_point")
        ]

    def __str__(self) -> str:
        return f"{self.agent}: {self.tokens:,} of {self.window:,}"


class WindowEvidence(models.Model):
    """What one session showed of the window that its agent gives a model."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="+", db_index=False)
    subject = models.CharField(max_length=32, help_text="A hash: user, agent, provider, model.")
    basis = models.CharField(max_length=10, help_text="Compacted, accepted or reported.")
    tokens = models.PositiveIntegerField()
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["session", "subject", "basis"], name="one_window_evidence"
            )
        ]
        indexes = [models.Index(fields=["subject", "at"], name="newest_window_evidence")]
        verbose_name_plural = "window evidence"

    def __str__(self) -> str:
        return f"{self.basis}: {self.tokens:,}"
