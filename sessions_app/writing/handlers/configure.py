"""`configure`: changes a session's provider, model, override, title or metadata."""

from sessions_app.writing.handlers.base import Applied, Arrival, label_earlier_usage, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import Configure


def handle(event: Configure, arrival: Arrival, writers: Writers) -> Applied:
    before = arrival.session.meter
    effects = move_meter(event, arrival, writers)
    label_earlier_usage(arrival.session, before, writers)
    return Applied(effects)
