from functools import partial

import click

from sessions_app.ingest.batch import Batch
from sessions_app.ingest.writer import writer
from sessions_app.ledger.audit import discrepancies
from sessions_app.models import Session

SESSIONS_PER_STEP = 20


@click.command()
def verify() -> None:
    """Check that every session's stored totals equal a recount from its rows."""
    ids = list(Session.objects.order_by("pk").values_list("pk", flat=True))
    wrong = 0
    for start in range(0, len(ids), SESSIONS_PER_STEP):
        # Inside a write transaction, so that a running server cannot change rows in mid-count.
        step = writer.call(partial(_check, ids[start : start + SESSIONS_PER_STEP]))
        for session, problems in step.result():
            wrong += 1
            for problem in problems:
                click.echo(f"session {session.pk} ({session.name!a}): {problem}")
    if wrong:
        raise click.ClickException(f"{wrong:,} of {len(ids):,} sessions have wrong totals")
    click.echo(f"Sessions checked: {len(ids):,}. Every total equals a recount from the rows.")


def _check(ids: list[int], batch: Batch) -> list[tuple[Session, list[str]]]:
    checked = ((s, list(discrepancies(s))) for s in batch.sessions.by_id(ids).values())
    return [(session, problems) for session, problems in checked if problems]
