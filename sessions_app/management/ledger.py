import math
from datetime import date
from functools import partial

import click

from sessions_app.jobs import repricing
from sessions_app.ledger import audit, price_state
from sessions_app.ledger.pricing import Pricing
from sessions_app.limits.lookup import ProviderNames
from sessions_app.models import Session
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

SESSIONS_PER_STEP = 20


@click.command()
def verify() -> None:
    """Check that every session's stored tokens and costs equal a recount from its rows."""
    if (percent := price_state.progress()) is not None:
        click.echo(f"History is {percent}% repriced. Finishing that first.", err=True)
        repricing.catch_up(math.inf)
    ids = list(Session.objects.order_by("pk").values_list("pk", flat=True))
    steps = [
        partial(_check_sessions, ids[start : start + SESSIONS_PER_STEP])
        for start in range(0, len(ids), SESSIONS_PER_STEP)
    ]
    steps += (partial(_check_day, user_id, day) for user_id, day in audit.tallied_days())
    wrong = 0
    for step in steps:
        # Inside a write transaction, so that a running server cannot change rows in mid-count.
        for problem in writer.call(step).result():
            wrong += 1
            click.echo(problem)
    if wrong:
        raise click.ClickException(f"totals that differ from a recount: {wrong:,}")
    click.echo(f"Sessions checked: {len(ids):,}. Every total equals a recount from the rows.")


def _check_sessions(ids: list[int], work: UnitOfWork) -> list[str]:
    pricing = Pricing(ProviderNames().find)
    return [
        f"session {session.pk} ({session.name!a}): {problem}"
        for session in work.sessions.by_id(ids).values()
        for problem in audit.discrepancies(session, pricing)
    ]


def _check_day(user_id: int, day: date, work: UnitOfWork) -> list[str]:
    return list(audit.tally_discrepancies(user_id, day))
