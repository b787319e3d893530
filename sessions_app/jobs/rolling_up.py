"""Keeping the roll-ups of past days in step. Today changes too often to be worth it."""

import asyncio
import time
from functools import partial

from django.utils import timezone

from sessions_app.allowance import Allowance
from sessions_app.core.blocks import DAY
from sessions_app.db.thread import DatabaseThread
from sessions_app.ledger import rollups
from sessions_app.ledger.tallies import QUARTER
from sessions_app.models import StaleDay
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

CHECK_SECONDS = 5.0

# An import makes the same days stale again and again.
_allowance = Allowance(0.1, when_busy=0.01)
_database = DatabaseThread("rolling-up")


async def keep_up() -> None:
    for day in await _database.call(_due):
        if not writer.accepting:
            return
        worked = await asyncio.wrap_future(writer.call(partial(_roll_up, day), alone=True))
        await _allowance.rest_after(worked)


def catch_up() -> None:
    """With no rest."""
    for day in _due():
        writer.call(partial(_roll_up, day), alone=True).result()


def _due() -> list[int]:
    """The newest first, since those are the most asked for."""
    today = int(timezone.now().timestamp()) // QUARTER // DAY
    return sorted((day for day in rollups.stale_days() if day < today), reverse=True)


def _roll_up(day: int, work: UnitOfWork) -> float:
    """Returns the processor's seconds."""
    began = time.thread_time()
    if StaleDay.objects.filter(day=day).exists():  # Another process may have been first.
        rollups.roll_up(day)
    return time.thread_time() - began
