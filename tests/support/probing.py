"""The server's background work on providers, done on the test's own thread and at any time."""

from asgiref.sync import async_to_sync
from django.utils import timezone

from sessions_app.limits import status
from sessions_app.models import LimitEntry, ProviderStatus, Session
from sessions_app.writing import corrections
from tests.support.ledger import working
from ullage.probes import runner


def probe_entries():
    """Every cached model, whether or not it is due."""
    for entry in LimitEntry.objects.order_by("pk"):
        outcome = async_to_sync(runner.ask_limit)(entry.provider.endpoint, entry.model)
        with working() as work:
            owed = corrections.deliver(entry.pk, outcome, work)
        while owed:
            with working() as work:
                owed = corrections.pass_on(owed, work)


def check_providers():
    """Every provider, as if its check were due."""
    ProviderStatus.objects.update(due_at=timezone.now())
    for provider in status.due(timezone.now()):
        assert status.claim(provider, timezone.now())
        model, known = status.model_to_ask(provider)
        outcome = async_to_sync(runner.ask_status)(provider.endpoint, model, known=known)
        status.record_check(provider, outcome, timezone.now())


def resolve_sessions():
    with working() as work:
        corrections.resolve_again(list(Session.objects.values_list("pk", flat=True)), work)
