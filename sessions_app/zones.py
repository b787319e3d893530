"""The viewer's time zone, which the browser names in a cookie, and days in it."""

from collections.abc import Mapping
from datetime import date, datetime, time, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.db.models import Case, Expression, F, When

from sessions_app.ledger.tallies import QUARTER

COOKIE = "ullage_zone"
_QUARTERS_A_DAY = 96


def named(name: str) -> ZoneInfo:
    if name not in _known():
        raise ValueError("must be a time zone such as Europe/Paris")
    return ZoneInfo(name)


def of_viewer(cookies: Mapping[str, str]) -> ZoneInfo:
    name = cookies.get(COOKIE, "")
    return ZoneInfo(name if name in _known() else "UTC")


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


def day_number(column: str, first: int, last: int, zone: tzinfo) -> Expression:
    """In SQL, the local day since 1970 of a quarter-hour from `first` to `last`."""
    changes, offset = [], _offset(first, zone)
    for day in range(first, last + 1, _QUARTERS_A_DAY):
        if (later := _offset(day + _QUARTERS_A_DAY, zone)) != offset:
            change = next(
                q for q in range(day, day + _QUARTERS_A_DAY + 1) if _offset(q, zone) != offset
            )
            changes.append(When(**{f"{column}__lt": change}, then=offset))
            offset = later
    return (F(column) + Case(*changes, default=offset)) / _QUARTERS_A_DAY


def _offset(quarter: int, zone: tzinfo) -> int:
    ahead = datetime.fromtimestamp(quarter * QUARTER, zone).utcoffset()
    return round(ahead.total_seconds() / QUARTER) if ahead else 0


@cache
def _known() -> set[str]:
    return available_timezones()
