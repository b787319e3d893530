"""Starts the server's background work, once, on the event loop that serves requests."""

import asyncio
import gc
import sys
import threading
from functools import cache, partial

from django.conf import settings
from django.urls import reverse

from sessions_app.alerts import sweep
from sessions_app.alerts.delivery import Dispatcher
from sessions_app.background import Tasks, repeat
from sessions_app.ingest import roll_call
from sessions_app.ingest.consumers import end_all_sockets, end_revoked_sockets
from sessions_app.jobs import analysing, clock, deleting, repricing, rolling_up
from sessions_app.jobs.probing import Resolver
from sessions_app.jobs.retention import forget_all_old_traces, thin_old_readings
from sessions_app.jobs.status_checks import StatusChecker
from sessions_app.limits import catalog
from sessions_app.live import sign_ins
from sessions_app.live.consumers import HEARTBEAT_SECONDS, check_viewers
from sessions_app.live.hub import hub
from sessions_app.writing import presence
from sessions_app.writing.changes import Changes
from sessions_app.writing.writer import writer

REVOCATION_CHECK_SECONDS = 1.0
RETENTION_SECONDS = 3600.0
DRAIN_SECONDS = 10.0


@cache
def start() -> Tasks:
    loop, tasks, resolver = asyncio.get_running_loop(), Tasks(), Resolver(writer)
    threading.Thread(target=_warm_up, daemon=True).start()
    dispatcher = Dispatcher()
    listeners = [resolver.notice, hub.notice, dispatcher.notice]
    if settings.ULLAGE_REDIS_URL:
        from sessions_app.live.relay import Relay

        relay = Relay(settings.ULLAGE_REDIS_URL, str(settings.DATABASES["default"]["NAME"]))
        listeners.append(relay.notice)
        tasks.start(relay.publish())
        tasks.start(relay.listen())

    def announce(changes: Changes) -> None:
        for listener in listeners:
            loop.call_soon(listener, changes)  # Each by itself, so that one may fail alone.

    writer.listeners.append(lambda changes: loop.call_soon_threadsafe(announce, changes))
    tasks.start(repeat(partial(writer.do, presence.beat), presence.BEAT_SECONDS))
    tasks.start(repeat(roll_call.RollCall().take, roll_call.EVERY_SECONDS))
    tasks.start(resolver.run())
    tasks.start(StatusChecker(writer).run())
    tasks.start(hub.run())
    revoked = asyncio.Event()
    sign_ins.listen(lambda: loop.call_soon_threadsafe(revoked.set))
    tasks.start(repeat(check_viewers, HEARTBEAT_SECONDS, revoked))
    tasks.start(repeat(repricing.keep_up, repricing.CHECK_SECONDS))
    tasks.start(repeat(deleting.keep_up, deleting.CHECK_SECONDS))
    tasks.start(repeat(partial(analysing.keep_up, working=False), analysing.CHECK_SECONDS))
    tasks.start(repeat(partial(analysing.keep_up, working=True), analysing.WORKING_SECONDS))
    tasks.start(repeat(rolling_up.keep_up, rolling_up.CHECK_SECONDS))
    tasks.start(repeat(clock.keep_up, clock.CHECK_SECONDS))
    tasks.start(repeat(end_revoked_sockets, REVOCATION_CHECK_SECONDS))
    tasks.start(repeat(thin_old_readings, RETENTION_SECONDS))
    tasks.start(repeat(forget_all_old_traces, RETENTION_SECONDS))
    tasks.start(repeat(sweep.forget_in_steps, RETENTION_SECONDS))
    tasks.start(repeat(sweep.sweep, sweep.SWEEP_SECONDS))
    tasks.start(repeat(sweep.sweep_totals, sweep.SWEEP_SECONDS))
    tasks.start(dispatcher.run())
    return tasks


def _warm_up() -> None:
    catalog.preload()
    reverse("board")  # Imports every view, which the first request would otherwise wait for.
    # Otherwise every batch of events makes the collector walk Django and the catalog again.
    gc.freeze()
    gc.set_threshold(10_000)
    # A thread gives up the interpreter at every database call, and waits this long to get it back.
    sys.setswitchinterval(0.001)


async def drain() -> None:
    """Take no more events, and answer for those already taken."""
    writer.accepting = False
    await asyncio.wait([asyncio.create_task(_finish())], timeout=DRAIN_SECONDS)


async def _finish() -> None:
    await end_all_sockets()
    while not writer.idle:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)  # For the last answers to leave.
