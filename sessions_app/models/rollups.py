"""Sums over blocks of time, which spare reports the tallies and findings of the days gone by.

They are derived, in the background, so a report uses one only where no day in it is stale.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, models
from django.db.models.functions import TruncDate

from ullage.wire import MAX_NAME_LENGTH

_FIRST_DAY = date(1970, 1, 1)


class Block(models.Model):
    span = models.IntegerField(help_text="In quarter-hours.")
    start = models.IntegerField(help_text="In quarter-hours since 1970.")
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    project = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    coarse = models.BigIntegerField(help_text="Money, in thousandths.")
    fine = models.BigIntegerField(help_text="The rest of it, in 10⁻¹².")

    class Meta:
        abstract = True


class UsageRollup(Block):
    """Of tallies. With no user it is everyone's, and names no project either."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", db_index=False)
    provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    agent = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    kind = models.CharField(max_length=40)
    currency = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    requests = models.BigIntegerField()
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    reasoning = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["span", "start", "user"], name="usage_of_block")]

    def __str__(self) -> str:
        return f"{self.span} from {self.start}"


class FindingRollup(Block):
    """Of everyone's cache misses or, with no model and no project, of their tools' results."""

    is_miss = models.BooleanField()
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True, help_text="A cause or a tool.")
    unpriced = models.BooleanField()
    number = models.BigIntegerField()
    tokens = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["span", "start"], name="findings_of_block")]

    def __str__(self) -> str:
        return f"{self.span} from {self.start}"


class StaleDay(models.Model):
    """Whatever changes a tally or a finding stores one, in the same transaction."""

    day = models.IntegerField(help_text="In UTC, since 1970.")
    # So that two users' transactions never wait for one row. It outlives a deleted user.
    whose = models.BigIntegerField(help_text="A user's id.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "whose"], name="one_stale_day")]

    def __str__(self) -> str:
        return f"day {self.day}"


def mark_stale(days: Iterable[tuple[int, date | datetime]]) -> None:
    """Each is a user's id, and a day or a moment in UTC."""
    if rows := sorted({(day.toordinal() - _FIRST_DAY.toordinal(), user) for user, day in days}):
        with connection.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO sessions_app_staleday (day, whose) VALUES (%s, %s)"
                " ON CONFLICT DO NOTHING",
                rows,
            )


def mark_days_of(findings: models.QuerySet[Any]) -> None:
    mark_stale(findings.values_list("user", TruncDate("at", tzinfo=UTC)).distinct())
