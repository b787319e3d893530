"""Carries stored alerts to their destinations, off the writer's thread.

An attempt is claimed by raising its row's count, which only one process can do. If that process
dies, the row falls due again, so an alert may then arrive twice but is never lost.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Min
from django.utils import timezone

from sessions_app.alerts import allowed_destinations, apprise_client
from sessions_app.background import Tasks, repeat
from sessions_app.db.thread import DatabaseThread
from sessions_app.models import AlertKind, AlertSchedule, Delivery
from sessions_app.writing.changes import Changes
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

POLL_SECONDS = 1.0
BACKOFF_SECONDS = (2, 10, 60, 300, 1800, 7200)
TIMEOUT_SECONDS = 55
CLAIM_LASTS = timedelta(seconds=TIMEOUT_SECONDS + 5)


class Dispatcher:
    """One attempt at a time for each destination, so that a dead one delays only itself."""

    def __init__(self) -> None:
        self._database = DatabaseThread("deliveries")
        self._wake = asyncio.Event()
        self._attempts = Tasks()
        self._busy: set[int] = set()

    def notice(self, changes: Changes) -> None:
        if changes.alerts:
            self._wake.set()

    async def run(self) -> None:
        await repeat(self._step, POLL_SECONDS, self._wake)

    async def _step(self) -> None:
        for delivery in await self._database.call(partial(_due, set(self._busy))):
            self._busy.add(delivery.destination_id)
            self._attempts.start(self._attempt(delivery))

    async def _attempt(self, delivery: Delivery) -> None:
        try:
            if await writer.do(partial(claim, delivery)):
                send = partial(_send, delivery)
                await writer.do(partial(_settle, delivery, await _on_own_thread(send)))
        finally:
            self._busy.discard(delivery.destination_id)
        self._wake.set()


def _due(busy: set[int]) -> list[Delivery]:
    due = Delivery.objects.filter(due_at__lte=timezone.now()).exclude(destination__in=busy)
    oldest = due.values("destination").annotate(first=Min("pk")).values("first")
    return list(Delivery.objects.filter(pk__in=oldest).select_related("alert", "destination"))


def claim(delivery: Delivery, work: UnitOfWork) -> bool:
    as_read = Delivery.objects.filter(
        pk=delivery.pk, attempts=delivery.attempts, due_at__lte=work.now
    )
    if quiet_ends := _quiet_ends(delivery, work.now):
        # By then, news of a session would be stale. That of a budget or a quota is not.
        as_read.update(silenced=True, due_at=None if delivery.alert.session_id else quiet_ends)
        work.changes.alerts = True
        return False
    attempt = {"attempts": delivery.attempts + 1, "due_at": work.now + CLAIM_LASTS}
    return bool(as_read.update(silenced=False, **attempt))


def _quiet_ends(delivery: Delivery, now: datetime) -> datetime | None:
    if not (owner_id := delivery.destination.owner_id) or delivery.alert.kind == AlertKind.TEST:
        return None
    schedule = AlertSchedule.objects.filter(user=owner_id).first()
    return schedule.quiet_ends(now) if schedule else None


def _send(delivery: Delivery) -> str:
    url = delivery.destination.url
    if not delivery.destination.owner_id:
        return apprise_client.send(url, delivery.alert)
    # The operator may have narrowed the list since. A redirect could lead anywhere.
    return allowed_destinations.refusal(url) or apprise_client.send(
        url, delivery.alert, redirects=False
    )


def _settle(delivery: Delivery, error: str, work: UnitOfWork) -> None:
    was_sent = error in ("", apprise_client.UNANSWERED)
    waits = () if was_sent else BACKOFF_SECONDS[delivery.attempts :]
    Delivery.objects.filter(pk=delivery.pk).update(
        error=error,
        sent_at=work.now if was_sent else None,
        due_at=work.now + timedelta(seconds=waits[0]) if waits else None,
    )
    work.changes.alerts = True


async def _on_own_thread(send: Callable[[], str]) -> str:
    """A daemon, where a pool's thread would keep the server from stopping."""
    outcome: Future[str] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(send())
        except Exception as error:
            outcome.set_result(f"Apprise failed ({type(error).__name__})")

    threading.Thread(target=run, name="ullage-delivery", daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(outcome), TIMEOUT_SECONDS)
    except TimeoutError:
        return f"No answer within {TIMEOUT_SECONDS} seconds."
