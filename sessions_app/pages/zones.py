"""The viewer's time zone, which the browser names in a cookie."""

from collections.abc import Mapping
from datetime import date, datetime, time, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

COOKIE = "ullage_zone"


def named(name: str) -> ZoneInfo:
    if name not in _known():
        raise ValueError("must be a time zone such as Europe/Paris")
    return ZoneInfo(name)


def of_viewer(cookies: Mapping[str, str]) -> ZoneInfo:
    name = cookies.get(COOKIE, "")
    return ZoneInfo(name if name in _known() else "UTC")


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


@cache
def _known() -> set[str]:
    return available_timezones()
