"""What a session says of its plan. Part of `transition`; this edits its draft."""

from datetime import datetime, timedelta

from sessions_app.core.meter import Meter
from sessions_app.core.server_events import ServerEvent
from ullage import events
from ullage.events import Event
from ullage.wire import MAX_QUOTA_MINUTES

_SAME_REFUSAL = timedelta(seconds=30)
"""A hook and the transcript both tell of it, and only the transcript has the reset."""


def note_plan(meter: Meter, event: Event | ServerEvent, now: datetime) -> None:
    if type(event) is events.Open:
        meter.account = (event.account or "").strip() or meter.account
    elif type(event) is events.State and event.out_of_quota:
        _note_refusal(meter, min(event.at or now, now), event.resets_at)
    elif type(event) is events.Signal and event.out_of_quota:
        _note_refusal(meter, min(event.at or now, now), None)


def _note_refusal(meter: Meter, at: datetime, resets_at: datetime | None) -> None:
    before = meter.refused_at or at
    if at - before > _SAME_REFUSAL:
        meter.quota_resets_at = None
    is_possible = resets_at and at < resets_at < at + timedelta(minutes=MAX_QUOTA_MINUTES)
    if is_possible and before - at <= _SAME_REFUSAL:
        meter.quota_resets_at = resets_at
    meter.refused_at = max(before, at)
