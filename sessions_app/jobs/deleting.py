"""Going on with the deletions that were too large to finish at once."""

import asyncio
from functools import partial

from sessions_app.db.thread import DatabaseThread
from sessions_app.models import Deletion
from sessions_app.writing import deletion
from sessions_app.writing.writer import writer

CHECK_SECONDS = 1.0
PAUSE_SECONDS = 0.01
STEPS_PER_TURN = 50
"""So that a session need not wait for a whole user."""

_database = DatabaseThread("deleting")


async def keep_up() -> None:
    """It polls, because another process, or this one before a restart, may have begun one."""
    while writer.accepting and (pending := await _database.call(_pending)):
        for pk in pending:
            for _ in range(STEPS_PER_TURN):
                step = writer.call(partial(deletion.step, pk), alone=True)
                if await asyncio.wrap_future(step) or not writer.accepting:
                    break
                await asyncio.sleep(PAUSE_SECONDS)


def _pending() -> list[int]:
    return list(Deletion.objects.order_by("pk").values_list("pk", flat=True))
