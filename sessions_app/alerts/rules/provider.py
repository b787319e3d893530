"""A provider has stopped answering."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from sessions_app.alerts.writer import NEWS, AlertWriter, Step
from sessions_app.models import Alert, AlertKind, AlertRules, Provider, ProviderStatus

FAILURES = 2
"""Of its checks, in a row: one may be a blip."""
MOST_ONGOING = 1
"""For each provider."""


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    """One alert for each outage, however its error changes. Only an answer ends it."""
    alerted: Counter[int] = Counter()
    ongoing = Alert.objects.filter(ongoing=True, provider__isnull=False)
    for pk, provider_id, at, answered_at in ongoing.values_list(
        "pk", "provider", "at", "provider__status__answered_at"
    ):
        if answered_at and answered_at > at:
            yield partial(_recovered, pk)
        else:
            alerted[provider_id] += 1
    if rules.provider:
        failing = ProviderStatus.objects.filter(failures__gte=FAILURES, checked_at__gt=now - NEWS)
        for status in failing.select_related("provider"):
            if alerted[status.provider_id] < MOST_ONGOING:
                yield partial(_failed, status.provider, status.error)


def _failed(provider: Provider, error: str, alerts: AlertWriter) -> None:
    title = f"Probes of {provider.name} are failing"
    alert = Alert(at=alerts.now, kind=AlertKind.PROVIDER, title=title, text=error, ongoing=True)
    alert.provider = provider
    alerts.raised.append(alert)


def _recovered(pk: int, alerts: AlertWriter) -> None:
    Alert.objects.filter(pk=pk).update(ongoing=False)
