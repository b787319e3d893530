"""Telling a late event from a new one, by the sender's own clock."""

from dataclasses import replace
from datetime import datetime, timedelta

from sessions_app.core.meter import Meter
from ullage.events import Event

CLOCK_TOLERANCE = timedelta(seconds=2)


def is_older(event: Event, newest: datetime | None, now: datetime) -> bool:
    return newest is not None and (event.at or now) < newest


def newest(event: Event, known: datetime | None, now: datetime) -> datetime | None:
    at = event.at or now
    # A timestamp from the future sets no bar, or every honest event after it would look old.
    return known if at > now + CLOCK_TOLERANCE else min(at, now)


def not_after(stored: datetime, now: datetime) -> datetime:
    """For a time that the server noted itself, perhaps while its clock was fast."""
    return now - CLOCK_TOLERANCE if stored > now + CLOCK_TOLERANCE else stored


def set_back(meter: Meter, latest: datetime, last_credible: datetime | None) -> Meter:
    """Without times after `latest`. Only what is before `last_credible` is then still late."""
    draft = meter.copy()
    for name in ("steered_at", "stated_at", "read_at", "costed_at"):
        if (bar := getattr(meter, name)) and bar > latest:
            setattr(draft, name, last_credible)
    for name in ("waiting_since", "turn_began_at", "turn_ended_at"):
        if moment := getattr(meter, name):
            setattr(draft, name, min(moment, latest))
    draft.signs = meter.signs and meter.signs.not_after(latest)
    if meter.carried and meter.carried.at:
        draft.carried = replace(meter.carried, at=min(meter.carried.at, latest))
    if meter.moved:
        draft.moved = replace(meter.moved, at=min(meter.moved.at, last_credible or latest))
    if last := meter.overflow:
        draft.overflow = replace(last, since=min(last.since, latest), at=min(last.at, latest))
    draft.sender_limit = meter.sender_limit and meter.sender_limit.not_after(latest)
    return draft
