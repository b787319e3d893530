from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from sessions_app.db.prepared import prepared
from sessions_app.models.viewer import staff_see_only_totals


class AlertKind(models.TextChoices):
    FILL = "fill", "Near the limit"
    WAITING = "waiting", "Waiting"
    FINISHED = "finished", "Long turn ended"
    DISPUTED = "disputed", "Limit disputed"
    OVERFLOW = "overflow", "Prompt cut or refused"
    PROVIDER = "provider", "Provider failing"
    BUDGET = "budget", "Budget"
    CACHE = "cache", "Cache expiring"
    QUOTA = "quota", "Plan's quota"
    SUMMARY = "summary", "Weekly summary"
    TEST = "test", "Test"


class Rules(models.Model):
    """What raises an alert."""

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
    budget = models.BooleanField("A budget is running out, or spent", default=True)

    class Meta:
        abstract = True


class OwnRules(Rules):
    """A member's, in place of the server's."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")

    class Meta:
        verbose_name = verbose_name_plural = "own alert rules"

    def __str__(self) -> str:
        return f"alert rules of {self.user}"


class AlertRules(Rules):
    """The server's one row of rules. Until it is saved, the defaults hold."""

    provider = models.BooleanField("A provider's probes fail", default=True)

    class Meta:
        verbose_name = verbose_name_plural = "alert rules"

    def __str__(self) -> str:
        return "alert rules"

    @classmethod
    def current(cls) -> "AlertRules":
        return next(iter(_servers_rules()), None) or cls(pk=1)

    def of(self, user_id: int) -> Rules:
        """Those that hold for this user."""
        if user_id not in self._by_user:
            self.load([user_id])
        return self._by_user[user_id]

    def load(self, user_ids: Iterable[int]) -> None:
        """Saves `of` a query for each."""
        if wanted := set(user_ids) - self._by_user.keys():
            own = {} if "everyones" in vars(self) else {one.pk: one for one in _rules_of(wanted)}
            self._by_user.update(dict.fromkeys(wanted, self) | own)

    @cached_property
    def everyones(self) -> list[Rules]:
        own = OwnRules.objects.in_bulk()
        self._by_user.update(own)
        return [self, *own.values()]

    @cached_property
    def _by_user(self) -> dict[int, Rules]:
        return {}


@prepared
def _servers_rules() -> models.QuerySet[AlertRules]:
    return AlertRules.objects.filter(pk=1)


@prepared
def _rules_of(user_ids: set[int]) -> models.QuerySet[OwnRules]:
    return OwnRules.objects.filter(pk__in=user_ids)


class AlertSchedule(models.Model):
    """When a member is not to be disturbed, and whether they get a weekly summary."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    quiet_from = models.TimeField(null=True, blank=True)
    quiet_until = models.TimeField(null=True, blank=True)
    zone = models.CharField("Time zone", max_length=64)
    weekly_summary = models.BooleanField("A summary of my week, each Monday", default=False)
    summarised = models.DateField(null=True, editable=False, help_text="The last week's Monday.")

    def __str__(self) -> str:
        return f"alert schedule of {self.user}"

    def quiet_ends(self, moment: datetime) -> datetime | None:
        """None unless the moment is in quiet hours."""
        start, end = self.quiet_from, self.quiet_until
        if start is None or end is None:
            return None
        local = moment.astimezone(ZoneInfo(self.zone))
        clock = local.time()
        if not (start <= clock < end if start <= end else clock >= start or clock < end):
            return None
        day = local.date() + timedelta(days=clock >= end)
        ends = datetime.combine(day, end, local.tzinfo)
        # In the hour that comes twice, the first such time may already be over.
        return (ends if ends.astimezone(UTC) > moment else ends.replace(fold=1)).astimezone(UTC)


class Destination(models.Model):
    """One with no owner is the server's. It gets members' alerts, so only staff may set one."""

    owner = models.ForeignKey(User, models.CASCADE, null=True, editable=False, related_name="+")
    name = models.CharField(max_length=100)
    url = models.CharField("Apprise URL", max_length=2000)
    shown_url = models.CharField(max_length=2000, editable=False, help_text="Without secrets.")
    kinds = models.JSONField(default=list, blank=True, help_text="Empty for all.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "name"], name="one_own_destination"),
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(owner=None), name="one_destination"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def takes(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def may_have(self, alert: "Alert") -> bool:
        """An alert of no user is about the server, and so is for staff."""
        if self.owner:
            return alert.user_id == self.owner_id if alert.user_id else self.owner.is_staff
        return not (alert.personal or (alert.user_id and staff_see_only_totals()))


class Alert(models.Model):
    at = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=20, choices=AlertKind.choices)
    title = models.TextField()
    text = models.TextField()
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    session = models.ForeignKey("Session", models.CASCADE, null=True, related_name="alerts")
    provider = models.ForeignKey("Provider", models.SET_NULL, null=True, related_name="alerts")
    ongoing = models.BooleanField(default=False, help_text="Its provider has not recovered.")
    personal = models.BooleanField(default=False, db_default=False, help_text="Its user's alone.")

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
        if page := {"budget": "budgets", "summary": "usage"}.get(self.kind):
            return reverse(page)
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
    silenced = models.BooleanField(default=False, db_default=False, help_text="By quiet hours.")

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"{self.alert} to {self.destination}"

    @property
    def outcome(self) -> str:
        if self.silenced:
            return "held" if self.due_at else "silenced"
        if self.due_at is None and self.sent_at:
            return "unconfirmed" if self.error else "sent"
        if self.due_at is None:
            return "failed"
        return "retrying" if self.error else "sending"
