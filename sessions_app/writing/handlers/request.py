"""`request`: one model call. A repeat raises its row's counts and adds nothing else."""

from sessions_app.core.server_events import RequestGrew
from sessions_app.ledger.twins import reporter_of
from sessions_app.writing.handlers.base import (
    Applied,
    Arrival,
    move_meter,
)
from sessions_app.writing.writers import Writers
from ullage.events import Request


def handle(event: Request, arrival: Arrival, writers: Writers) -> Applied | None:
    session = arrival.session
    submission = arrival.submission
    reporter = reporter_of(submission.source, submission.via_otlp, event.secondhand)
    row, first_report = writers.ledger.requests.report(session, event, arrival.at, reporter)
    if first_report:
        return Applied(move_meter(event, arrival, writers))
    if row.session_id == session.pk:
        writers.meters.tell(session, RequestGrew(event.request, row.fill or row.input + row.output))
    return None
