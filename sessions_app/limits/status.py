"""When a provider is checked, and what each contact says of the server as a whole.

Any answer shows that the server is well. Only a question that names no model shows that it is not.
"""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q

from sessions_app.limits.cache import LEASE
from sessions_app.models import Provider, ProviderStatus
from ullage.probes import Answer, registry
from ullage.probes.runner import Outcome

SELF_HOSTED_INTERVAL = timedelta(seconds=30)
HOSTED_INTERVAL = timedelta(minutes=5)
FIRST_RETRY = timedelta(seconds=5)
"""Also the least time between checks that failing probes ask for."""
STALE_AFTER = timedelta(minutes=10)
"""Longer than any interval, so checks have stopped or can tell nothing."""


def due(now: datetime) -> list[Provider]:
    return list(Provider.objects.filter(Q(status=None) | Q(status__due_at__lte=now)))


def claim(provider: Provider, now: datetime) -> bool:
    """True for one process only. If that dies, the check falls due again."""
    if not _is_unedited(provider) or (status := _of(provider, now)).due_at > now:
        return False
    status.due_at = now + LEASE
    status.save()
    return True


def model_to_ask(provider: Provider) -> tuple[str, bool]:
    """For a plugin that cannot list models: the likeliest to exist, and whether it has a limit."""
    entries = provider.entries.order_by("failures", "pk").values_list("model", flat=True)
    known = entries.exclude(served=None, advertised=None).first()
    return (known, True) if known else (entries.first() or "", False)


def record_check(provider: Provider, outcome: Outcome[Any], now: datetime) -> None:
    """`provider` is as it was when the question was asked."""
    if not _is_unedited(provider):
        return
    note_kind(provider, outcome.kind)
    status = _of(provider, now)
    began = now - timedelta(milliseconds=outcome.latency_ms)
    if outcome.value is False:
        status.due_at = now + _interval(provider)
    elif outcome.value is not None:
        _answered(provider, status, now)
    elif status.answered_at and status.answered_at > began:
        status.due_at = now + FIRST_RETRY  # It has answered another question since.
    else:
        status.checked_at, status.error = now, outcome.error
        status.due_at = now + min(FIRST_RETRY * 2 ** min(status.failures, 10), _interval(provider))
        status.failures += 1
    status.save()


def record_probe(provider: Provider, outcome: Outcome[Answer], now: datetime) -> None:
    """A failure may be the model's own, so it only brings the next check forward."""
    status = _of(provider, now)
    if outcome.value is not None or outcome.not_listed:
        _answered(provider, status, now)
    elif not status.failures:
        soonest = status.checked_at + FIRST_RETRY if status.checked_at else now
        status.due_at = min(status.due_at, soonest)
    status.save()


def note_kind(provider: Provider, kind: str) -> None:
    if kind and provider.kind == registry.AUTO:
        Provider.objects.filter(pk=provider.pk).exclude(detected_kind=kind).update(
            detected_kind=kind
        )
        provider.detected_kind = kind


def _answered(provider: Provider, status: ProviderStatus, now: datetime) -> None:
    if status.failures:
        # Its models need not sit out the backoff that the outage gave them.
        provider.entries.filter(failures__gt=0, claimed_at=None).update(due_at=now)
    status.checked_at = status.answered_at = now
    status.error, status.failures, status.due_at = "", 0, now + _interval(provider)


def _interval(provider: Provider) -> timedelta:
    return SELF_HOSTED_INTERVAL if provider.self_hosted else HOSTED_INTERVAL


def _is_unedited(provider: Provider) -> bool:
    return Provider.objects.filter(pk=provider.pk, revision=provider.revision).exists()


def _of(provider: Provider, now: datetime) -> ProviderStatus:
    stored = ProviderStatus.objects.filter(provider=provider).first()
    return stored or ProviderStatus(provider_id=provider.pk, due_at=now)
