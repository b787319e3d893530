"""Starts the server's background work, once, on the event loop that serves requests."""

import asyncio
import threading
from functools import cache, partial

from sessions_app.background import Tasks, repeat
from sessions_app.ingest.batch import Changes
from sessions_app.ingest.consumers import end_revoked_sockets
from sessions_app.ingest.submissions import mark_vanished
from sessions_app.ingest.writer import writer
from sessions_app.limits import catalog
from sessions_app.limits.resolver import Resolver
from sessions_app.live.hub import hub

REVOCATION_CHECK_SECONDS = 1.0


@cache
def start() -> Tasks:
    loop, tasks, resolver = asyncio.get_running_loop(), Tasks(), Resolver(writer)
    threading.Thread(target=catalog.preload, daemon=True).start()

    def announce(changes: Changes) -> None:
        resolver.notice(changes)
        hub.notice(changes)

    writer.listeners.append(lambda changes: loop.call_soon_threadsafe(announce, changes))
    writer.call(partial(mark_vanished, None))
    tasks.start(resolver.run())
    tasks.start(hub.run())
    tasks.start(repeat(end_revoked_sockets, REVOCATION_CHECK_SECONDS))
    return tasks
