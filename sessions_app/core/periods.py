"""Calendar days, weeks and months in a time zone, and where spending in one is heading."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal

LEAST_ELAPSED = 0.1
"""Of a period. Before that, its pace is mostly chance."""


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    days: int
    zone: tzinfo

    @classmethod
    def around(cls, moment: datetime, length: str, zone: tzinfo) -> "Period":
        """`length` is `day`, `week` or `month`. Weeks begin on Monday."""
        day = moment.astimezone(zone).date()
        if length == "week":
            return cls(day - timedelta(days=day.weekday()), 7, zone)
        if length == "month":
            first = day.replace(day=1)
            return cls(first, ((first + timedelta(days=31)).replace(day=1) - first).days, zone)
        return cls(day, 1, zone)

    @property
    def last(self) -> date:
        return self.first + timedelta(days=self.days - 1)

    @property
    def start(self) -> datetime:
        return self.midnight(0)

    @property
    def end(self) -> datetime:
        return self.midnight(self.days)

    def midnight(self, days: int) -> datetime:
        """In UTC, so that a day on which the clocks change has its true length."""
        day = self.first + timedelta(days=days)
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def elapsed(self, now: datetime) -> float:
        return min(max((now - self.start) / (self.end - self.start), 0), 1)

    def projected(self, spent: Decimal, now: datetime) -> Decimal | None:
        """By its end, at the average pace so far."""
        elapsed = self.elapsed(now)
        return spent / Decimal(elapsed) if elapsed >= LEAST_ELAPSED else None

    def runs_out(self, spent: Decimal, cap: Decimal, now: datetime) -> datetime | None:
        """At that pace, if it has not yet, and will before its end."""
        projected = self.projected(spent, now)
        if projected is None or not spent < cap < projected:
            return None
        return self.start + (self.end - self.start) * float(cap / projected)
