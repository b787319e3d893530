"""The rules that no single event decides: waiting too long, a spent budget and a failing provider.

A reader looks for work, so the writer is troubled only when there is some. The writer then judges
again under its lock, which is what makes two processes raise one alert.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone
from django.utils.text import capfirst

from sessions_app.alerts.alarms import NEWS
from sessions_app.background import Reader
from sessions_app.ingest.batch import Batch
from sessions_app.ingest.writer import writer
from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.limits.probes.base import no_such_model
from sessions_app.models import Alert, AlertKind, AlertRules, LimitEntry, Provider, Session
from sessions_app.models.sessions import RECENT

SWEEP_SECONDS = 1.0
FAILURES = 2
"""Of one model's probe, in a row: one may be a blip."""
MOST_ONGOING = 3
"""For each provider, each with a cause of its own."""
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
    Alert.objects.filter(at__lt=batch.now - KEPT).delete()


def _steps(rules: AlertRules, now: datetime) -> Iterator[Step]:
    if rules.waiting_seconds:
        yield from _waiting(timedelta(seconds=rules.waiting_seconds), now)
    if rules.budget:
        yield from _budgets(now)
    if rules.provider:
        yield from _providers(now)


def _waiting(patience: timedelta, now: datetime) -> Iterator[Step]:
    for session in Session.objects.filter(
        state="waiting", archived_at=None, updated_at__gt=now - patience - NEWS
    ):
        since = session.meter.waiting_since or session.updated_at
        mark = int(since.timestamp() * 1000)
        if now - since >= patience and session.alarms.get(AlertKind.WAITING) != mark:
            seconds = int((now - since).total_seconds())
            text = f"For {seconds} s." if seconds < 120 else f"For {seconds // 60} minutes."
            yield partial(_sound, session.pk, AlertKind.WAITING, "is waiting on you", text, mark)


def _budgets(now: datetime) -> Iterator[Step]:
    capped = Session.objects.filter(
        budget__isnull=False, archived_at=None, updated_at__gt=now - RECENT
    )
    sessions = [s for s in capped.select_related("budget") if AlertKind.BUDGET not in s.alarms]
    subagents = Subagents(sessions)
    for session in sessions:
        standing = budgets.standing(session, subagents)
        heard_at = max(member.updated_at for member in (session, *subagents.below(session)))
        if standing and standing.reason and heard_at > now - NEWS:
            text = f"{capfirst(standing.reason)}."
            yield partial(_sound, session.pk, AlertKind.BUDGET, "has spent its budget", text, 0)


def _providers(now: datetime) -> Iterator[Step]:
    """One alert for each cause, so that a model's own trouble does not hide a later outage."""
    latest = LimitEntry.objects.filter(probed_at__gt=now - NEWS)
    answering = set(latest.filter(failures=0).values_list("provider", flat=True))
    failing = latest.filter(failures__gte=FAILURES).exclude(error=str(no_such_model()))
    causes = {
        (entry.provider_id, entry.error): entry for entry in failing.select_related("provider")
    }
    ongoing: Counter[int | None] = Counter()
    for alert in Alert.objects.filter(ongoing=True, provider__isnull=False):
        still = [
            key for key in causes if key[0] == alert.provider_id and alert.text.endswith(key[1])
        ]
        for key in still:
            del causes[key]
        ongoing[alert.provider_id] += 1
        if not still and alert.provider_id in answering:
            yield partial(_provider_recovered, alert.pk)
    for entry in causes.values():
        ongoing[entry.provider_id] += 1
        if ongoing[entry.provider_id] <= MOST_ONGOING:
            yield partial(_provider_failed, entry.provider, f"{entry.model}: {entry.error}")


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
    Alert.objects.filter(pk=pk).update(ongoing=False)
