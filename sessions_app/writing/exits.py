"""Subagents run in their session's process, so they end when it does."""

from sessions_app.core.transition import transition
from sessions_app.ledger.family import below
from sessions_app.models import Session
from sessions_app.writing.writers import Writers
from ullage.events import Signal


def pass_to_subagents(writers: Writers, session: Session) -> None:
    if not (signs := session.meter.signs) or not signs.closed_at:
        return
    writers.sessions.save()  # Family links are read from the database.
    ending = Signal(session=session.name, signal="exit").model_copy(update={"at": signs.closed_at})
    for subagent in writers.sessions.by_id(below({session.pk}) - {session.pk}).values():
        if not subagent.meter.closed:
            meter, effects = transition(subagent.meter, ending, signs.heard_at)
            writers.meters.adopt(subagent, meter, effects, signs.closed_at)
