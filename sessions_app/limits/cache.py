"""When a cache entry is due, who may probe it, and what an answer does to it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from sessions_app.models import LimitEntry, LimitWait, Provider, Session
from ullage.client import probe_record as pace
from ullage.probes import Answer
from ullage.probes.runner import TIME_LIMIT, Outcome

SERVED_LIFETIME = timedelta(seconds=pace.SERVED_SECONDS)
UNLOADED_LIFETIME = timedelta(seconds=pace.UNLOADED_SECONDS)
ADVERTISED_LIFETIME = timedelta(seconds=pace.ADVERTISED_SECONDS)
FIRST_BACKOFF = timedelta(seconds=pace.FIRST_BACKOFF_SECONDS)
LAST_BACKOFF = timedelta(seconds=pace.LAST_BACKOFF_SECONDS)
REPROBE_GAP = timedelta(seconds=pace.REPROBE_SECONDS)
LEASE = timedelta(seconds=TIME_LIMIT * 2)
"""A claim older than this was left by a process that died."""
MAX_ENTRIES_FOR_ONE_PROVIDER = pace.MAX_MODELS


def entries_of(provider: Provider, model: str) -> QuerySet[LimitEntry]:
    """Under any spelling. There are several only from before the provider's kind was known."""
    entries, wanted = LimitEntry.objects.filter(provider=provider), provider.cache_key(model)
    names = entries.values_list("model", flat=True)
    return entries.filter(model__in=[n for n in names if provider.cache_key(n) == wanted])


def entry_for(
    provider: Provider, model: str, now: datetime, in_hand: Callable[[], set[int]]
) -> LimitEntry | None:
    """None when the provider is at its cap and every entry is wanted or `in_hand`."""
    entries = LimitEntry.objects.filter(provider=provider)
    if entry := entries_of(provider, model).order_by("pk").first():
        return entry
    if entries.count() >= MAX_ENTRIES_FOR_ONE_PROVIDER:
        unused = entries.exclude(_is_wanted()).exclude(pk__in=in_hand()).order_by("due_at").first()
        if unused is None:
            return None
        unused.delete()
    return entries.get_or_create(provider=provider, model=model, defaults={"due_at": now})[0]


def needs_probe(entry: LimitEntry, now: datetime) -> bool:
    return entry.claimed_at is not None or entry.due_at <= now


def due(now: datetime) -> QuerySet[LimitEntry]:
    """Entries to probe now, those that a session is waiting for first."""
    expired = Q(claimed_at=None, due_at__lte=now) | Q(claimed_at__lt=now - LEASE)
    return (
        LimitEntry.objects.filter(expired, _is_wanted())
        .annotate(awaited=Exists(LimitWait.objects.filter(entry=OuterRef("pk"))))
        .select_related("provider")
        .order_by("-awaited", "due_at")
    )


def claim(entry: LimitEntry, now: datetime) -> bool:
    """True for one caller only, which is what keeps a single probe in flight."""
    unchanged = LimitEntry.objects.filter(
        pk=entry.pk, claimed_at=entry.claimed_at, probed_at=entry.probed_at
    )
    # `due_at` is moved away so that `hasten` can be noticed while the probe is out.
    return bool(unchanged.update(claimed_at=now, requested=False, due_at=now + ADVERTISED_LIFETIME))


def hasten(entry_ids: set[int], now: datetime) -> bool:
    """Sessions have just used these models, so those that were unloaded are loaded by now."""
    in_doubt = Q(unloaded=True, failures=0) | Q(probed_at=None)
    hastened = False
    for entry in LimitEntry.objects.filter(in_doubt, pk__in=entry_ids, due_at__gt=now).order_by(
        "pk"
    ):
        soonest = (entry.claimed_at or entry.probed_at or now) + REPROBE_GAP
        if soonest < entry.due_at:
            LimitEntry.objects.filter(pk=entry.pk).update(due_at=soonest)
            hastened = True
    return hastened


def request_probe(entries: QuerySet[LimitEntry], now: datetime) -> None:
    entries.update(requested=True, due_at=now)


def record(entry: LimitEntry, outcome: Outcome[Answer], now: datetime) -> None:
    """A failure keeps the last good figures, and an unloaded model its last served window."""
    hastened_to = entry.due_at
    entry.probed_at, entry.claimed_at = now, None
    entry.latency_ms, entry.error = outcome.latency_ms, outcome.error
    answer = outcome.value
    if answer is None:
        entry.due_at = now + min(FIRST_BACKOFF * 2 ** min(entry.failures, 10), LAST_BACKOFF)
        entry.failures += 1
    else:
        _take_figures(entry, answer, now)
        entry.failures = 0
        if answer.unloaded:
            entry.due_at = min(hastened_to, now + UNLOADED_LIFETIME)
        else:
            entry.due_at = now + (SERVED_LIFETIME if answer.served else ADVERTISED_LIFETIME)
    if entry.requested:
        entry.due_at = now
    entry.save()


def _take_figures(entry: LimitEntry, answer: Answer, now: datetime) -> None:
    entry.unloaded = answer.unloaded
    bound = answer.advertised
    still_possible = answer.unloaded and not (bound and bound.tokens < (entry.served or 0))
    if not still_possible:
        entry.served = answer.served.tokens if answer.served else None
        entry.served_field = answer.served.field if answer.served else ""
        entry.served_at = now if answer.served else None
    entry.advertised = bound.tokens if bound else None
    entry.advertised_field = bound.field if bound else ""

    history = entry.provider.history_of(entry.model)
    for origin, found in (("advertised", answer.advertised), ("served", answer.served)):
        last = history.filter(origin=origin).order_by("pk").last()
        if found and (last is None or last.tokens != found.tokens):
            history.create(
                provider_id=entry.provider_id,
                model=entry.model,
                at=now,
                origin=origin,
                tokens=found.tokens,
                note=found.field,
            )


def _is_wanted() -> Q:
    # From the recent sessions to their entries: an entry may have thousands of silent ones.
    in_use = Session.objects.open().recent().values(entry=Coalesce("limit_entry", 0))
    awaited = LimitWait.objects.filter(entry=OuterRef("pk"))
    return Q(requested=True) | Q(pk__in=in_use) | Q(Exists(awaited))
