from datetime import UTC, datetime
from functools import cached_property

from django.contrib.auth.models import User
from django.db import models
from pydantic import TypeAdapter

from sessions_app.core.quotas.course import Course
from sessions_app.models.deletions import leaving_users
from sessions_app.models.viewer import Viewer
from ullage import quota_text
from ullage.wire import MAX_NAME_LENGTH

_COURSE = TypeAdapter(Course)
_PLANS = {"anthropic": "Claude", "openai": "ChatGPT"}


def from_seconds(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class QuotaQuerySet(models.QuerySet["Quota"]):
    def visible_to(self, viewer: Viewer) -> "QuotaQuerySet":
        return self.filter(viewer.managed).exclude(user__in=leaving_users())


class Quota(models.Model):
    """One allowance of one account, such as its five hours. Written by the writer alone."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    provider = models.CharField(max_length=MAX_NAME_LENGTH, help_text="In lower case.")
    account = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    minutes = models.PositiveIntegerField()
    scope = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    # An index on the four names could pass PostgreSQL's limit on its entries.
    digest = models.CharField(max_length=32, help_text="Of the four fields above.")
    scope_name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    sources = models.JSONField(default=list, help_text="The machines that have reported it.")
    current = models.ForeignKey(
        "QuotaWindow", models.SET_NULL, null=True, related_name="+", help_text="It resets last."
    )

    objects = QuotaQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="one_quota")]

    def __str__(self) -> str:
        return f"{self.plan} {self.name}"

    @property
    def plan(self) -> str:
        name = _PLANS.get(self.provider, self.provider)
        return f"{name} ({self.account})" if self.account else name

    @property
    def name(self) -> str:
        return quota_text.window_name(self.minutes, self.scope_name or self.scope)

    @property
    def seconds(self) -> int:
        return self.minutes * 60


class QuotaWindow(models.Model):
    """From one reset to the next. All but `told` is worked out from the readings."""

    quota = models.ForeignKey(Quota, models.CASCADE, related_name="windows", db_index=False)
    earliest_reset = models.DateTimeField()
    latest_reset = models.DateTimeField()
    stored_course = models.TextField(default="{}")
    as_of = models.DateTimeField()
    peak = models.FloatField(default=0)
    told = models.JSONField(default=list, help_text="The alerts that it has raised.")
    awaited = models.BooleanField(default=False, help_text="Its reset is to raise one.")

    class Meta:
        indexes = [
            models.Index(fields=["quota", "latest_reset"], name="window_in_quota"),
            models.Index(fields=["latest_reset"], condition=models.Q(awaited=True), name="awaited"),
        ]

    def __str__(self) -> str:
        return f"window until {self.latest_reset}"

    @cached_property
    def course(self) -> Course:
        return _COURSE.validate_json(self.stored_course)

    @property
    def resets_at(self) -> datetime:
        return from_seconds(self.course.resets_at)

    def store(self, course: Course) -> None:
        self.course, self.stored_course = course, _COURSE.dump_json(course).decode()
        self.as_of, self.peak = from_seconds(course.as_of), course.peak
        self.save()


class QuotaReading(models.Model):
    quota = models.ForeignKey(Quota, models.CASCADE, related_name="readings", db_index=False)
    key = models.CharField(max_length=32, unique=True, help_text="The same for a repeat.")
    at = models.FloatField(help_text="In epoch seconds.")
    percent = models.FloatField()
    reporter = models.CharField(max_length=32, blank=True, help_text="Its session's id.")
    resets_at = models.FloatField(help_text="In epoch seconds.")

    class Meta:
        indexes = [models.Index(fields=["quota", "resets_at"], name="reading_in_window")]

    def __str__(self) -> str:
        return f"{self.percent}%"
