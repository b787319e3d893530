"""What a handler takes and returns, and the steps that handlers share."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sessions_app.core.effects import Effect
from sessions_app.core.meter import Meter
from sessions_app.core.transition import transition
from sessions_app.models import Session
from sessions_app.writing.submissions import Submission
from sessions_app.writing.writers import Writers
from ullage.events import Event


@dataclass(slots=True)
class Arrival:
    submission: Submission
    session: Session
    at: datetime
    """The event's own time, but never later than its arrival."""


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
    session.updated_at = max(session.updated_at, at)
    # Where a tap and a watcher both report, it is the tap whose end matters.
    if not (event.secondhand and session.connection and not meter.named_secondhand):
        session.connection = arrival.submission.sender.connection
    if session.archived_at and at > session.archived_at and _is_back_at_work(session.meter, meter):
        for member in (session, *writers.sessions.parents_of(session)):
            member.archived_at = None
            writers.sessions.touch(member)
    writers.meters.adopt(session, meter, effects, at)


def label_earlier_usage(session: Session, before: Meter, writers: Writers) -> None:
    """If the session has just learned a name that reports group by."""
    names = ("provider", "model", "project", "agent")
    if any(getattr(session.meter, name) and not getattr(before, name) for name in names):
        writers.ledger.fill_in_labels(session)


def _is_back_at_work(before: Meter, after: Meter) -> bool:
    """A new turn or a call for a person, but not the rest of the turn that was archived."""
    if not after.reports_turns and after.used != before.used:
        return True
    return after.activity not in (before.activity, "idle")
