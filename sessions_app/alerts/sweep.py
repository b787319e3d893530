"""The rules that no single event decides: waiting too long, a spent budget and a failing provider.

A reader looks for work, so the writer is troubled only when there is some. The writer then judges
again under its lock, which is what makes two processes raise one alert.
"""

import asyncio
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Q
from django.utils import timezone

from sessions_app.alerts.alarms import NEWS
from sessions_app.background import Reader
from sessions_app.ingest.batch import Batch
from sessions_app.ingest.writer import writer
from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.models import Alert, AlertKind, AlertRules, LimitEntry, Provider, Session

SWEEP_SECONDS = 1.0
FAILURES = 2
"""Of one model's probe, in a row: one may be a blip."""
KEPT = timedelta(days=90)

Step = Callable[[Batch], None]

_reader = Reader("alerts")


async def sweep() -> None:
    if await _reader.call(lambda: any(_steps(AlertRules.current(), timezone.now()))):
        await asyncio.wrap_future(writer.call(take_steps, alone=True))


def take_steps(batch: Batch) -> None:
    for step in list(_steps(batch.alarms.rules, batch.now)):
        step(batch)


def forget_old_alerts(batch: Batch) -> None:
    Alert.objects.filter(at__lt=batch.now - KEPT, ongoing=False).delete()


def _steps(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if rules.waiting_seconds:
        yield from _waiting(timedelta(seconds=rules.waiting_seconds), now)
    if rules.budget:
        yield from _budgets(now)
    if rules.provider:
        yield from _providers(now)


def _waiting(patience: timedelta, now: datetime) -> Iterator[Step]:
    for session in Session.objects.filter(state="waiting", updated_at__gt=now - patience - NEWS):
        since = session.meter.waiting_since or session.updated_at
        mark = int(since.timestamp() * 1000)
        if now - since >= patience and session.alarms.get(AlertKind.WAITING) != mark:
            seconds = int((now - since).total_seconds())
            text = f"For {seconds} s." if seconds < 120 else f"For {seconds // 60} minutes."
            yield partial(_sound, session.pk, AlertKind.WAITING, "is waiting on you", text, mark)


def _budgets(now: datetime) -> Iterator[Step]:
    active = Q(updated_at__gt=now - NEWS) | Q(children__updated_at__gt=now - NEWS)
    capped = Session.objects.filter(active, budget__isnull=False).select_related("budget")
    sessions = list(capped.distinct())
    subagents = Subagents(sessions)
    for session in sessions:
        standing = budgets.standing(session, subagents)
        if standing and standing.reason and AlertKind.BUDGET not in session.alarms:
            text = f"T{standing.reason[1:]}."
            yield partial(_sound, session.pk, AlertKind.BUDGET, "has spent its budget", text, 0)


def _providers(now: datetime) -> Iterator[Step]:
    ongoing = set(
        Alert.objects.filter(ongoing=True, provider__isnull=False).values_list(
            "provider", flat=True
        )
    )
    latest = LimitEntry.objects.filter(probed_at__gt=now - NEWS).select_related("provider")
    failing: dict[Provider, str] = {}
    answering = set(latest.filter(failures=0).values_list("provider", flat=True))
    for entry in latest.filter(failures__gte=FAILURES):
        failing[entry.provider] = f"{entry.model}: {entry.error}"
    for provider, error in failing.items():
        if provider.pk not in ongoing:
            yield partial(_provider_failed, provider, error)
    for pk in (ongoing & answering) - {provider.pk for provider in failing}:
        yield partial(_provider_recovered, pk)


def _sound(pk: int, kind: str, what: str, text: str, mark: int, batch: Batch) -> None:
    session = batch.sessions.one(pk)
    batch.alarms.sound(session, kind, what, text, mark)
    batch.sessions.touch(session)


def _provider_failed(provider: Provider, error: str, batch: Batch) -> None:
    title = f"Probes of {provider.name} are failing"
    alert = Alert(at=batch.now, kind=AlertKind.PROVIDER, title=title, text=error, ongoing=True)
    alert.provider = provider
    batch.alarms.raised.append(alert)


def _provider_recovered(pk: int, batch: Batch) -> None:
    Alert.objects.filter(provider=pk, ongoing=True).update(ongoing=False)
