"""A plan's quotas as short text."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta

_LENGTHS = {1_440: "daily", 10_080: "weekly", 43_200: "monthly"}


def length_name(minutes: int) -> str:
    if minutes in _LENGTHS:
        return _LENGTHS[minutes]
    size, unit = next(
        u for u in ((1_440, "day"), (60, "hour"), (1, "minute")) if not minutes % u[0]
    )
    return f"{minutes // size}-{unit}"


def window_name(minutes: int, scope: str | None) -> str:
    return " ".join(filter(None, [length_name(minutes), scope]))


def percent(used: float) -> str:
    """Rounded down, so that 100% means used up."""
    return f"{math.floor(round(used, 4))}%"


def outlook(
    used: float | None,
    reset: datetime,
    runs_out: tuple[datetime, datetime] | None,
    written: Callable[[datetime], str],
) -> str:
    """`written` gives a time as its reader would write it."""
    if used is None:
        return f"reset {written(reset)}, and not read since"
    if runs_out is None:
        return f"{'used up until' if used >= 100 else 'resets'} {written(reset)}"
    earliest, latest = runs_out
    when = f"may run out from about {written(earliest)}"
    if latest < reset:
        until = f" to {written(latest)}" if latest - earliest >= timedelta(minutes=1) else ""
        when = f"runs out about {written(earliest)}{until}"
    return f"{when}, before the reset at {written(reset)}"


def local_time(moment: datetime, now: datetime) -> str:
    """In this machine's zone, with as much of the date as is needed."""
    local = moment.astimezone()
    if local.date() == now.astimezone().date() or abs(moment - now) < timedelta(hours=12):
        return f"{local:%H:%M}"
    is_near = timedelta(0) < moment - now < timedelta(days=6)
    return f"{local:%a %H:%M}" if is_near else f"{local.day} {local:%b %H:%M}"


def rough_duration(seconds: float) -> str:
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    if hours >= 48:
        return f"{hours // 24} days {hours % 24} h".removesuffix(" 0 h")
    return f"{hours} h {minutes} min".removesuffix(" 0 min") if hours else f"{minutes} min"
