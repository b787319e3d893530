"""Running the rules that no single event decides, such as waiting too long.

Another thread looks for work, so the writer is troubled only when there is some. The writer then
judges again under its lock, which is what makes two processes raise one alert.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from django.utils import timezone

from sessions_app.alerts.rules import ON_TIMER, ON_TOTALS
from sessions_app.alerts.writer import AlertWriter, SessionStep, Step
from sessions_app.db.thread import DatabaseThread
from sessions_app.models import Alert, AlertRules
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

SWEEP_SECONDS = 1.0
KEPT = timedelta(days=90)
STEPS_PER_JOB = 5
FOUND_PER_SWEEP = 500
"""For each rule. The next sweep finds the rest."""
FORGOTTEN_PER_JOB = 200
REST_FACTOR = 9
"""A rest this many times as long as each search keeps searching to a tenth of a core."""
LONGEST_REST_SECONDS = 10.0
_REST_AFTER_TOTALS = 99
"""A company's budgets are added up even while nobody works, so they get a hundredth of a core."""

_database, _summing = DatabaseThread("alerts"), DatabaseThread("budgets")


async def sweep() -> None:
    await _take(*await _database.call(_search))


async def sweep_totals() -> None:
    began = time.monotonic()  # The database may be doing the work, in a process of its own.
    steps = await _summing.call(lambda: find_steps_in_totals(timezone.now()))
    await _take(steps, time.monotonic() - began, _REST_AFTER_TOTALS)


def find_steps_in_totals(now: datetime) -> list[Step]:
    rules = AlertRules.current()
    return [step for due in ON_TOTALS for step in due(rules, now)]


async def _take(steps: list[Step], seconds: float, rest: int = REST_FACTOR) -> None:
    for start in range(0, len(steps), STEPS_PER_JOB):
        job = partial(take_steps, steps=steps[start : start + STEPS_PER_JOB])
        await asyncio.wrap_future(writer.call(job, alone=True))
    await asyncio.sleep(max(seconds * REST_FACTOR, min(seconds * rest, LONGEST_REST_SECONDS)))


def find_steps(now: datetime, most: int | None = None) -> list[Step]:
    """Each judges for itself when it is taken, so it may be taken late or twice."""
    rules = AlertRules.current()
    found: list[Step] = []
    for due in ON_TIMER:
        steps = list(islice(due(rules, now), most))
        by_session = all(isinstance(step, SessionStep) for step in steps)
        found += steps if by_session else [partial(_run_again, due)]
    return found


def take_steps(work: UnitOfWork, steps: Iterable[Step] | None = None) -> None:
    alerts = AlertWriter(work)
    for step in find_steps(work.now) if steps is None else steps:
        step(alerts)
    alerts.save()


async def forget_in_steps() -> None:
    job = partial(forget_old_alerts, most=FORGOTTEN_PER_JOB)
    while await asyncio.wrap_future(writer.call(job, alone=True)):
        pass


def forget_old_alerts(work: UnitOfWork, most: int | None = None) -> bool:
    """Returns whether there were any."""
    old = Alert.objects.filter(at__lt=work.now - KEPT).order_by("at").values("pk")[:most]
    return bool(Alert.objects.filter(pk__in=old).only("pk").delete()[0])


def _search() -> tuple[list[Step], float]:
    began = time.thread_time()
    return find_steps(timezone.now(), FOUND_PER_SWEEP), time.thread_time() - began


def _run_again(due: Callable[[AlertRules, datetime], Iterator[Step]], alerts: AlertWriter) -> None:
    for step in list(due(alerts.rules, alerts.now)):
        step(alerts)
