"""Noticing that the server's clock has been set back."""

import asyncio

from django.utils import timezone

from sessions_app.db.thread import DatabaseThread
from sessions_app.writing import clock
from sessions_app.writing.writer import writer

CHECK_SECONDS = 5.0

_database = DatabaseThread("clock")


async def keep_up() -> None:
    while writer.accepting and await _database.call(lambda: clock.is_any_ahead(timezone.now())):
        await asyncio.wrap_future(writer.call(clock.step, alone=True))
