"""What a handler takes and returns, and the steps that handlers share."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from sessions_app.core.effects import Effect
from sessions_app.core.meter import Meter
from sessions_app.core.transition import transition
from sessions_app.models import Session
from sessions_app.writing import archiving
from sessions_app.writing.deleted_sessions import DeletedSessions
from sessions_app.writing.submissions import Submission
from sessions_app.writing.writers import Writers
from ullage.events import Event


@dataclass(slots=True)
class Arrival:
    submission: Submission
    session: Session
    at: datetime
    """The event's own time, but never later than its arrival."""
    deleted: DeletedSessions = field(default_factory=lambda: DeletedSessions(timezone.now()))


@dataclass(slots=True)
class Applied:
    effects: list[Effect]
    mark: str = ""
    """A turning point on the session's chart."""
    also_store: dict[str, Any] | None = None
    """Fields to keep in the history beside the event's own."""


def move_meter(event: Event, arrival: Arrival, writers: Writers) -> list[Effect]:
    """Run the transition and take its result."""
    meter, effects = transition(arrival.session.meter, event, arrival.submission.arrived_at)
    take_meter(event, arrival, writers, meter, effects)
    return effects


def take_meter(
    event: Event, arrival: Arrival, writers: Writers, meter: Meter, effects: list[Effect]
) -> None:
    session, at = arrival.session, arrival.at
    session.created_at = min(session.created_at, at)
    last_heard, session.updated_at = session.updated_at, max(session.updated_at, at)
    note_sender(event, arrival, writers)
    archiving.return_if_at_work(writers.sessions, session, meter, at)
    writers.meters.adopt(session, meter, effects, at)
    writers.meters.catch_up(session, last_heard)


def note_sender(event: Event, arrival: Arrival, writers: Writers) -> None:
    """Which socket's end would leave the session disconnected."""
    session, connection = arrival.session, arrival.submission.sender.connection
    if session.connection and not session.meter.disconnected:
        # A status line, a hook, an export or a proxy replaces no socket, whose end still says much.
        if (event.relayed or not connection) and event.type != "state":
            return
        # Where a tap and a watcher both report, it is the tap whose end matters.
        if event.secondhand and session.heard_directly and not session.meter.named_secondhand:
            return
    if session.connection != connection or session.heard_directly == event.secondhand:
        session.connection, session.heard_directly = connection, not event.secondhand
        writers.sessions.touch(session)


def label_earlier_usage(session: Session, before: Meter, writers: Writers) -> None:
    """If the session has just learned a name that reports group by."""
    names = ("provider", "model", "project", "agent")
    if any(getattr(session.meter, name) and not getattr(before, name) for name in names):
        writers.ledger.fill_in_labels(session)
