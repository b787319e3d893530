from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse


class AlertKind(models.TextChoices):
    FILL = "fill", "Near the limit"
    WAITING = "waiting", "Waiting"
    FINISHED = "finished", "Long turn ended"
    DISPUTED = "disputed", "Limit disputed"
    OVERFLOW = "overflow", "Prompt cut or refused"
    PROVIDER = "provider", "Provider failing"
    BUDGET = "budget", "Budget spent"
    CACHE = "cache", "Cache expiring"
    QUOTA = "quota", "Plan's quota"
    TEST = "test", "Test"


class AlertRules(models.Model):
    """The one row that says what raises an alert. Until it is saved, the defaults hold."""

    fill_percent = models.PositiveSmallIntegerField(
        "Context fills to, in percent",
        default=90,
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
    )
    waiting_seconds = models.PositiveIntegerField(
        "A session waits for, in seconds",
        default=300,
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(12 * 3600)],
    )
    long_turn_seconds = models.PositiveIntegerField(
        "A turn ends after running for, in seconds",
        default=300,
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(12 * 3600)],
    )
    cold_cost = models.DecimalField(
        "A cache is about to expire, and resuming would then cost, in USD",
        max_digits=8,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )
    quota_percent = models.PositiveSmallIntegerField(
        "A plan's quota is used to, in percent",
        default=80,
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
    )
    quota = models.BooleanField("A quota is running out, used up or back", default=True)
    disputed = models.BooleanField("A limit is disputed", default=True)
    overflow = models.BooleanField(
        "A prompt is cut, or refused as too long", default=True, db_default=True
    )
    provider = models.BooleanField("A provider's probes fail", default=True)
    budget = models.BooleanField("A budget is spent", default=True)

    class Meta:
        verbose_name = verbose_name_plural = "alert rules"

    def __str__(self) -> str:
        return "alert rules"

    @classmethod
    def current(cls) -> "AlertRules":
        return cls.objects.filter(pk=1).first() or cls(pk=1)


class Destination(models.Model):
    """Gets every member's alerts, so only staff may set one."""

    name = models.CharField(max_length=100, unique=True)
    url = models.CharField("Apprise URL", max_length=2000)
    shown_url = models.CharField(max_length=2000, editable=False, help_text="Without secrets.")
    kinds = models.JSONField(default=list, blank=True, help_text="Empty for all.")

    def __str__(self) -> str:
        return self.name

    def takes(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds


class Alert(models.Model):
    at = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=20, choices=AlertKind.choices)
    title = models.TextField()
    text = models.TextField()
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    session = models.ForeignKey("Session", models.CASCADE, null=True, related_name="alerts")
    provider = models.ForeignKey("Provider", models.SET_NULL, null=True, related_name="alerts")
    ongoing = models.BooleanField(default=False, help_text="Its provider has not recovered.")

    class Meta:
        indexes = [
            models.Index(fields=["provider"], condition=models.Q(ongoing=True), name="ongoing")
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        if self.kind == AlertKind.QUOTA:
            return f"{reverse('quotas')}?user={self.user_id}"
        if self.session_id:
            return reverse("session", args=[self.session_id])
        return (
            reverse("provider", args=[self.provider_id]) if self.provider_id else reverse("alerts")
        )


class Delivery(models.Model):
    """One alert on its way to one destination."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True, db_index=True, help_text="Null once it is settled.")
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"{self.alert} to {self.destination}"

    @property
    def outcome(self) -> str:
        if self.due_at is None and self.sent_at:
            return "unconfirmed" if self.error else "sent"
        if self.due_at is None:
            return "failed"
        return "retrying" if self.error else "sending"
