"""What analysing each session found, kept so that reports can add it up across sessions."""

from typing import Any

from django.contrib.auth.models import User
from django.db import models

from sessions_app.models.rollups import mark_days_of
from sessions_app.models.sessions import Session
from ullage.wire import MAX_NAME_LENGTH


class FindingQuerySet(models.QuerySet[Any]):
    def delete(self) -> tuple[int, dict[str, int]]:
        mark_days_of(self)
        return super().delete()


class Finding(models.Model):
    """Derived from requests, whose labels it has. `jobs/analysing.py` keeps it up to date."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    at = models.DateTimeField(db_index=True)
    provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    project = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    agent = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    tokens = models.BigIntegerField()
    cost = models.BigIntegerField(null=True, help_text="In 10⁻¹² dollars. Null if unpriced.")

    objects = FindingQuerySet.as_manager()

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["user", "at"], name="%(class)s_of_user")]


class ToolUse(Finding):
    """In a quarter of an hour: the tokens that a tool's results added, and reading all of them."""

    tool = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    results = models.BigIntegerField()

    def __str__(self) -> str:
        return self.tool


class CacheMiss(Finding):
    cause = models.CharField(max_length=MAX_NAME_LENGTH)

    class Meta(Finding.Meta):
        verbose_name_plural = "cache misses"

    def __str__(self) -> str:
        return f"{self.tokens} {self.cause}"
