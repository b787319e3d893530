"""Running the rules that no single event decides, such as waiting too long.

Another thread looks for work, so the writer is troubled only when there is some. The writer then
judges again under its lock, which is what makes two processes raise one alert.
"""

import asyncio
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.utils import timezone

from sessions_app.alerts.rules import ON_TIMER
from sessions_app.alerts.writer import AlertWriter, Step
from sessions_app.db.thread import DatabaseThread
from sessions_app.models import Alert, AlertRules
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

SWEEP_SECONDS = 1.0
KEPT = timedelta(days=90)


_database = DatabaseThread("alerts")


async def sweep() -> None:
    if await _database.call(lambda: any(_steps(AlertRules.current(), timezone.now()))):
        await asyncio.wrap_future(writer.call(take_steps, alone=True))


def take_steps(work: UnitOfWork) -> None:
    alerts = AlertWriter(work)
    for step in list(_steps(alerts.rules, work.now)):
        step(alerts)
    alerts.save()


def forget_old_alerts(work: UnitOfWork) -> None:
    Alert.objects.filter(at__lt=work.now - KEPT).delete()


def _steps(rules: AlertRules, now: datetime) -> Iterator[Step]:
    return (step for due in ON_TIMER for step in due(rules, now))
