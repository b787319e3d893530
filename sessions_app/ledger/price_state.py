"""Whether stored costs follow the present prices, and how much is left to reprice."""

import hashlib
from functools import cache
from importlib.metadata import version

from django.db.models import Max, QuerySet

from sessions_app.db.prepared import prepared
from sessions_app.ledger import pricing
from sessions_app.limits import loaded_tables
from sessions_app.models import Price, Provider, Repricing, Request, Session


def progress() -> int | None:
    """Percent of history repriced, or None when all is up to date. It only reads."""
    state = _stored(fingerprint())
    if state is None:
        return 0 if Session.objects.exists() else None
    left = state.next_request + state.next_session
    return (state.total - left) * 100 // state.total if left else None


def is_settled() -> bool:
    """Unlike `progress`, False while a change is unrecorded, even if there is no history."""
    state = _stored(fingerprint())
    return state is not None and not (state.next_request or state.next_session)


def resumed() -> Repricing:
    """Where to go on: from the start, after any change. The caller holds the lock and saves it."""
    present = fingerprint()
    if state := _stored(present):
        return state
    # Whatever is stored from now on gets the present prices as it arrives.
    requests = Request.objects.aggregate(last=Max("pk"))["last"] or 0
    sessions = Session.objects.aggregate(last=Max("pk"))["last"] or 0
    return Repricing(1, present, requests, sessions, requests + sessions)


def fingerprint() -> str:
    inputs = (
        pricing.RULE_VERSION,
        _library_version(),
        loaded_tables.stamp(),
        _prices(),
        [(sorted(p.names), p.url, p.effective_kind) for p in _providers()],
    )
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _stored(fingerprint: str) -> Repricing | None:
    return next(iter(_states(fingerprint)), None)


@prepared
def _states(fingerprint: str) -> QuerySet[Repricing]:
    return Repricing.objects.filter(pk=1, fingerprint=fingerprint)


@prepared
def _prices() -> QuerySet[Price, tuple[object, ...]]:
    return Price.objects.order_by("pk").values_list()


@prepared
def _providers() -> QuerySet[Provider]:
    return Provider.objects.order_by("pk")


@cache
def _library_version() -> str:
    return version("genai-prices")
