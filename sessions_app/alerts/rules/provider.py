"""A provider's probes keep failing."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from sessions_app.alerts.writer import NEWS, AlertWriter, Step
from sessions_app.models import Alert, AlertKind, AlertRules, LimitEntry, Provider
from ullage.probes.base import no_such_model

FAILURES = 2
"""Of one model's probe, in a row: one may be a blip."""
MOST_ONGOING = 3
"""For each provider, each with a cause of its own."""


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    """One alert for each cause, so that a model's own trouble does not hide a later outage."""
    if not rules.provider:
        return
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
            yield partial(_recovered, alert.pk)
    for entry in causes.values():
        ongoing[entry.provider_id] += 1
        if ongoing[entry.provider_id] <= MOST_ONGOING:
            yield partial(_failed, entry.provider, f"{entry.model}: {entry.error}")


def _failed(provider: Provider, error: str, alerts: AlertWriter) -> None:
    title = f"Probes of {provider.name} are failing"
    alert = Alert(at=alerts.now, kind=AlertKind.PROVIDER, title=title, text=error, ongoing=True)
    alert.provider = provider
    alerts.raised.append(alert)


def _recovered(pk: int, alerts: AlertWriter) -> None:
    Alert.objects.filter(pk=pk).update(ongoing=False)
