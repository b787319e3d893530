"""Undoing what followed from taking the sum of a reply's passes for the size of the context.

A log gives only the sum. The transcript gives the fill too, and may come at any time after it.
"""

from datetime import datetime

from django.db.models import Max
from django.db.models.functions import Coalesce, Least

from sessions_app.core.server_events import FillCorrected
from sessions_app.models import Request, Session
from sessions_app.writing import compactions
from sessions_app.writing.writers import Writers


def correct(session: Session, row: Request, writers: Writers) -> None:
    """Changes nothing where the meter never took the sum."""
    summed, meter = row.input + row.output, session.meter
    if not (row.context and row.fill and row.fill < summed):
        return
    switched_at = (meter.carried and meter.carried.at) or session.created_at
    largest = meter.largest_prompt
    if largest == row.input:
        largest = _largest_prompt(session, row.model, switched_at, writers)
    withdrawn = compactions.correct(session, summed, row.fill)
    previous = compactions.newest(session) if withdrawn else None
    writers.meters.tell(
        session, FillCorrected(row.input, summed, row.fill, largest, withdrawn, previous)
    )

    was, now, limits = meter.limit, session.meter.limit, writers.meters.limits
    limits.points.take_back(session, summed, None if was.window == now.window else was.window)
    limits.windows.take_back(session, row.input)
    writers.history.correct(session, "used", summed, row.fill, session.created_at)
    if was.tokens and was.tokens != now.tokens:
        writers.history.correct(session, "limit", was.tokens, now.tokens, switched_at)


def _largest_prompt(session: Session, model: str, since: datetime, writers: Writers) -> int:
    writers.ledger.rows.flush()
    rows = session.requests.filter(context=True, model=model, at__gte=since)
    return rows.aggregate(most=Max(Least("input", Coalesce("fill", "input"))))["most"] or 0
