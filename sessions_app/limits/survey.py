"""Asking a provider for all of its models, which is also the test of a connection."""

from dataclasses import replace

from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone
from pydantic import TypeAdapter

from sessions_app.db.locks import lock_writes
from sessions_app.limits import cache, status
from sessions_app.models import Provider, Survey
from ullage.probes import Answer, runner
from ullage.probes.base import CANNOT_LIST
from ullage.probes.runner import Outcome

_ANSWERS = TypeAdapter(dict[str, Answer])


def test_connection(provider: Provider) -> Outcome[dict[str, Answer]]:
    """Stores nothing, so the provider need not be saved."""
    afresh = replace(provider.endpoint, kind=provider.kind, recognised=False)
    return async_to_sync(runner.ask_models)(afresh)


def store(provider: Provider, outcome: Outcome[dict[str, Answer]]) -> None:
    """A failure keeps the last list."""
    with transaction.atomic():
        lock_writes()
        if not Provider.objects.filter(pk=provider.pk, revision=provider.revision).exists():
            return
        now = timezone.now()
        status.note_kind(provider, outcome.kind)
        if outcome.error != CANNOT_LIST:
            status.record_check(provider, outcome, now)
        values = {"at": now, "error": outcome.error}
        if outcome.value is not None:
            values["answers"] = _ANSWERS.dump_python(outcome.value, mode="json")
            values["answered_at"] = now
        Survey.objects.update_or_create(provider=provider, defaults=values)


def probe_all(provider: Provider) -> Outcome[dict[str, Answer]]:
    """List the models now, and have the server refresh those that sessions have asked about."""
    outcome = test_connection(provider)
    store(provider, outcome)
    cache.request_probe(provider.entries.all(), timezone.now())
    return outcome


def answers_of(survey: Survey | None) -> dict[str, Answer]:
    return _ANSWERS.validate_python(survey.answers) if survey else {}
