"""What each quota stands at now."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from sessions_app.core.quotas import forecast
from sessions_app.core.quotas.course import FULL
from sessions_app.models import Quota, QuotaWindow
from sessions_app.models.quotas import QuotaQuerySet, from_seconds
from ullage.meter_text import band

IN_USE = timedelta(days=7)
"""A quota leaves the board this long after its last window ended."""
MOST_EARLIER = 30


@dataclass(frozen=True, slots=True)
class RunsOut:
    earliest: datetime
    latest: datetime
    is_sure: bool
    """Even the slow end of the range comes before the reset."""


@dataclass(frozen=True)
class QuotaGauge:
    quota: Quota
    window: QuotaWindow
    now: datetime

    @property
    def minute(self) -> float:
        """Now, to the minute, so that a page does not change with every rendering."""
        return max(self.now.timestamp() // 60 * 60, self.window.course.as_of)

    @property
    def has_reset(self) -> bool:
        return self.window.resets_at <= self.now

    @property
    def used(self) -> float | None:
        """Unknown after the reset, and not zero, since the plan may be in use elsewhere."""
        return None if self.has_reset else self.window.course.used

    @property
    def is_used_up(self) -> bool:
        return (self.used or 0) >= FULL

    @property
    def filled(self) -> float:
        return min(self.used or 0, FULL)

    @property
    def band(self) -> str:
        return band(int(self.filled))

    @cached_property
    def runs_out(self) -> RunsOut | None:
        if self.has_reset or self.is_used_up or self.window.pk != self.quota.current_id:
            return None
        course, is_long = self.window.course, self.quota.seconds >= forecast.DAY
        earlier = [window.course for window in self._earlier] if is_long else []
        if (found := forecast.runs_out(course, self.quota.seconds, earlier, self.minute)) is None:
            return None
        earliest, latest = map(from_seconds, found)
        return RunsOut(earliest, latest, is_sure=found.latest < course.resets_at)

    @cached_property
    def doubt(self) -> str:
        """Why the figure may be wrong, where a reading that the rules set aside says so."""
        course = self.window.course
        if self.has_reset:
            return ""
        if course.rival is not None:
            return (
                f"A later reading gave {course.rival:g}%. The allowance may have been reset early."
            )
        began = course.steps[0].at
        others = self.quota.windows.filter(latest_reset__gt=self.now).exclude(pk=self.window.pk)
        courses = (w.course for w in others.filter(as_of__gt=from_seconds(began))[:MOST_EARLIER])
        for other in courses:
            if other.steps[-1].at > (began if len(other.steps) > 1 else course.as_of):
                return (
                    f"Another reading gave {other.used:g}%, with an earlier reset. Either the "
                    "reset has moved, or these are two accounts: if so, give each a label."
                )
        return ""

    @property
    def _earlier(self) -> Iterable[QuotaWindow]:
        since = self.now - timedelta(seconds=forecast.HISTORY)
        earlier = self.quota.windows.filter(as_of__gt=since).exclude(pk=self.window.pk)
        return earlier.order_by("-latest_reset")[:MOST_EARLIER]


def gauges_of(quotas: QuotaQuerySet, now: datetime) -> list[QuotaGauge]:
    """By user and account, the shortest window first."""
    found = quotas.select_related("current", "user")
    ordered = found.order_by("user", "provider", "account", "scope", "minutes")
    return [QuotaGauge(quota, quota.current, now) for quota in ordered if quota.current]


def in_use(quotas: QuotaQuerySet, now: datetime) -> list[QuotaGauge]:
    return gauges_of(quotas.filter(current__latest_reset__gt=now - IN_USE), now)


def on_board(user_id: int | None, now: datetime) -> list[QuotaGauge]:
    """One's own alone, or staff would find a whole team's above their sessions."""
    return in_use(Quota.objects.filter(user=user_id), now) if user_id else []
