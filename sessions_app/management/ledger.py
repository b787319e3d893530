import math
import sys
from collections.abc import Callable, Iterator
from functools import partial

import click

from sessions_app.db.snapshots import snapshot
from sessions_app.jobs import repricing
from sessions_app.ledger import audit, price_state, rollups
from sessions_app.ledger.pricing import Pricing
from sessions_app.models import Session

SESSIONS_PER_STEP = 20
REPRICING_TRIES = 3
"""A running server on a slow disk can hold the write lock for longer than one try waits."""


@click.command()
def verify() -> None:
    """Check that every session's stored tokens and costs equal a recount from its rows."""
    ids = list(Session.objects.order_by("pk").values_list("pk", flat=True))
    steps: list[Callable[[], Iterator[str]]] = [
        partial(_check_sessions, ids[start : start + SESSIONS_PER_STEP])
        for start in range(0, len(ids), SESSIONS_PER_STEP)
    ]
    steps += (partial(audit.tally_discrepancies, *day) for day in audit.tallied_days())
    steps += (partial(rollups.discrepancies, *block) for block in rollups.blocks())
    hidden = not sys.stderr.isatty()
    with click.progressbar(steps, label="Recounting", file=sys.stderr, hidden=hidden) as shown:
        problems = [problem for step in shown for problem in _at_one_moment(step)]
    if problems:
        click.echo("\n".join(problems))
        raise click.ClickException(f"totals that differ from a recount: {len(problems):,}")
    click.echo(f"Sessions checked: {len(ids):,}. Every total equals a recount from the rows.")


def _at_one_moment(check: Callable[[], Iterator[str]]) -> list[str]:
    """A running server goes on writing. Costs can be judged only once they are all repriced."""
    while True:
        with snapshot():
            if (percent := price_state.progress()) is None:
                return list(check())
        click.echo(f"History is {percent}% repriced. Finishing that first.", err=True)
        if not any(repricing.catch_up(math.inf) for _ in range(REPRICING_TRIES)):
            raise click.ClickException("cannot finish repricing: the database takes no writes")


def _check_sessions(ids: list[int]) -> Iterator[str]:
    pricing = Pricing()
    for session in Session.objects.filter(pk__in=ids).order_by("pk"):
        for problem in audit.discrepancies(session, pricing):
            yield f"session {session.pk} ({session.name!a}): {problem}"
