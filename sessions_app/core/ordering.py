"""Telling a late event from a new one, by the sender's own clock."""

from datetime import datetime, timedelta

from ullage.events import Event

CLOCK_TOLERANCE = timedelta(seconds=2)


def is_older(event: Event, newest: datetime | None, now: datetime) -> bool:
    return newest is not None and (event.at or now) < newest


def newest(event: Event, known: datetime | None, now: datetime) -> datetime | None:
    at = event.at or now
    # A timestamp from the future sets no bar, or every honest event after it would look old.
    return known if at > now + CLOCK_TOLERANCE else min(at, now)
