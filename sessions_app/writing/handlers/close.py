"""`close`: freezes the meter until the session is opened again."""

from sessions_app.writing.handlers.base import Applied, Arrival, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import Close


def handle(event: Close, arrival: Arrival, writers: Writers) -> Applied:
    return Applied(move_meter(event, arrival, writers))
