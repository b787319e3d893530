"""`request`: one model call. A repeat raises its row's counts and adds nothing else."""

from sessions_app.core.server_events import RequestGrew
from sessions_app.ledger.twins import aliases_of, reporter_of
from sessions_app.writing import summed_fills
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
    reporter = reporter_of(submission.source, submission.via_otlp, event.secondhand, event.relayed)
    row, first_report = writers.ledger.requests.report(session, event, arrival.at, reporter)
    if event.fill and row.session_id == session.pk:
        summed_fills.correct(session, row, writers)
    if first_report:
        return Applied(move_meter(event, arrival, writers))
    if row.session_id == session.pk:
        ids = tuple(filter(None, (row.key, row.second_key, *aliases_of(row).values())))
        used = row.fill or row.input + row.output
        writers.meters.tell(session, RequestGrew(event.request, used, ids))
    return None
