"""`compaction`: the agent has shortened its context."""

from sessions_app.writing.handlers.base import Applied, Arrival, move_meter
from sessions_app.writing.writers import Writers
from ullage.events import Compaction


def handle(event: Compaction, arrival: Arrival, writers: Writers) -> Applied:
    return Applied(move_meter(event, arrival, writers), mark="compaction")
