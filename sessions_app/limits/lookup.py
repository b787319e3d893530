"""The facts on a session's provider and model, from what is stored. It never waits for a probe."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import F, QuerySet, prefetch_related_objects

from sessions_app.core.ladder import Facts, disproves
from sessions_app.core.ordering import not_after
from sessions_app.db.prepared import prepared
from sessions_app.limits import cache, catalog, loaded_tables
from sessions_app.limits.catalog_names import host_key, named_as_self_hosted
from sessions_app.limits.points import ObservedPoints, Points
from sessions_app.limits.shown_windows import ShownWindows
from sessions_app.models import (
    LimitEntry,
    LimitWait,
    Provider,
    RememberedLimit,
    Session,
)
from sessions_app.models.sessions import RECENT
from ullage.probes import Conduct, registry

MAX_INDEXED_BYTES = 2_000
"""PostgreSQL refuses an index entry much longer."""

_MemoryKey = tuple[int, str, str, str]


class _Word(NamedTuple):
    """What an agent last said of its window."""

    tokens: int
    at: datetime | None


def providers_by_name() -> dict[str, Provider]:
    prefetch_related_objects(providers := all_providers(), "overrides")
    return {name: provider for provider in providers for name in provider.names}


@prepared
def all_providers() -> QuerySet[Provider]:
    return Provider.objects.all()


def conduct_of(session: Session) -> Conduct:
    if (own := session.meter.sender_limit) and own.kind and own.deciding:
        return registry.traits(own.kind).conduct
    entry = session.limit_entry
    return registry.traits(entry.provider.effective_kind).conduct if entry else Conduct()


def kind_of(provider: Provider | None, name: str) -> str:
    """As registered, or as the name gives it away. Empty if unknown."""
    kind = provider.effective_kind if provider else host_key(name).removesuffix("chat")
    is_named = kind in registry.BUILT_IN and is_self_hosted(provider, name)
    return kind if is_named or (provider and kind != registry.AUTO) else ""


def is_self_hosted(provider: Provider | None, name: str, model: str = "") -> bool:
    return provider.self_hosted if provider else named_as_self_hosted(name, model)


def known_facts(
    provider: Provider | None,
    provider_name: str,
    model: str,
    entry: LimitEntry | None,
    *,
    remembered: int | None = None,
    resolved_model: str = "",
    pending: bool = False,
    compaction_points: Points = (),
    shown_window: int | None = None,
    source: str | None = None,
) -> Facts:
    listed = None
    if not (provider and provider.self_hosted):
        listed = catalog.window(provider_name, model) or catalog.window(
            provider_name, resolved_model
        )
    entry, is_meant = (
        entry or LimitEntry(),
        source is None or (provider and provider.serves(source)),
    )
    override = provider.override_for(model) if provider and is_meant else None
    return Facts(
        override=override.tokens if override else None,
        served=entry.served,
        remembered=remembered,
        advertised=entry.advertised,
        catalog=listed,
        assumed=settings.ULLAGE_DEFAULT_LIMIT,
        upper_bound=entry.unloaded,
        served_last_seen=entry.served_at if entry.unloaded or entry.failures else None,
        pending=pending,
        compaction_points=compaction_points,
        shown_window=shown_window,
        self_hosted=is_self_hosted(provider, provider_name, model),
        cuts_silently=registry.traits(kind_of(provider, provider_name)).conduct.cuts_silently,
    )


class ProviderNames:
    """Finds registered providers, reading them at most once."""

    def find(self, name: str) -> Provider | None:
        return self._providers.get(name.casefold())

    def numbered(self, pk: int) -> Provider | None:
        return next((provider for provider in self._providers.values() if provider.pk == pk), None)

    @cached_property
    def _providers(self) -> dict[str, Provider]:
        loaded_tables.refresh()
        return providers_by_name()


class Lookup:
    """Serves one transaction, reading each thing once and writing at `save`."""

    def __init__(self, now: datetime, loaded_sessions: Callable[[], list[Session]]) -> None:
        self.points = ObservedPoints()
        self.windows = ShownWindows()
        self._loaded_sessions = loaded_sessions
        self._now = now
        self._providers = ProviderNames()
        self._entries: dict[tuple[int, str], LimitEntry | None] = {}
        self._memory: dict[_MemoryKey, _Word] = {}
        self._learned: dict[_MemoryKey, _Word] = {}
        self._waits: list[LimitWait] = []
        self._hits: Counter[int] = Counter()
        self._in_use: set[int] = set()

    def provider_of(self, session: Session) -> Provider | None:
        provider = self.provider_named(session.meter.provider)
        return provider if provider and provider.serves(session.source) else None

    def provider_named(self, name: str) -> Provider | None:
        return self._providers.find(name)

    def provider_numbered(self, pk: int) -> Provider | None:
        return self._providers.numbered(pk)

    def entry(self, provider: Provider, model: str) -> LimitEntry | None:
        key = (provider.pk, provider.cache_key(model))
        if key not in self._entries:
            self._entries[key] = cache.entry_for(provider, model, self._now, self._in_hand)
        return self._entries[key]

    def resolve(self, session: Session, *, count_hit: bool = True) -> Facts:
        """Bind the session to its cache entry, and make it wait for a probe if one is needed."""
        provider, model = self.provider_of(session), session.meter.served_name
        entry = self.entry(provider, model) if provider and model else None
        session.limit_entry_id = entry.pk if entry else None

        pending = False
        if entry and cache.needs_probe(entry, self._now):
            pending = session.updated_at > self._now - RECENT
            if pending:
                wait = LimitWait(entry=entry, session=session, epoch=session.meter.epoch)
                self._waits.append(wait)
        elif entry and count_hit:
            self._hits[entry.pk] += 1
        return self.facts(session, entry, pending=pending)

    def facts(self, session: Session, entry: LimitEntry | None, *, pending: bool = False) -> Facts:
        meter, provider = session.meter, self.provider_named(session.meter.provider)
        remembered = meter.facts.remembered
        # Once the agent has spoken, the memory holds only this session's own word. A figure that
        # this session disproved is gone from the memory, but is still in dispute here.
        if not (meter.agent_size or (remembered and disproves(meter.accepted or 0, remembered))):
            remembered = self._recall(session)
        return known_facts(
            provider,
            meter.provider,
            meter.served_name,
            entry,
            remembered=remembered,
            resolved_model=meter.resolved_model,
            pending=pending,
            compaction_points=self.points.of(session),
            shown_window=self.windows.of(session),
            source=session.source,
        )

    def remember(self, session: Session, size: int, at: datetime | None = None) -> None:
        self._learn(session, size, at or self._now)

    def forget(self, session: Session, size: int, at: datetime | None = None) -> None:
        if self._recall(session) == size:
            self._learn(session, 0, at or self._now)

    def note_use(self, session: Session) -> None:
        facts = session.meter.facts
        if (facts.upper_bound or facts.pending) and session.limit_entry_id:
            self._in_use.add(session.limit_entry_id)

    def settle(self) -> None:
        """Write the waits so far and forget what was read, before the cache is changed."""
        LimitWait.objects.bulk_create(self._waits, ignore_conflicts=True)
        self._waits.clear()
        self._entries.clear()
        self._providers = ProviderNames()

    def save(self) -> bool:
        """Returns whether a probe is now wanted."""
        wanted = bool(self._waits)
        self.settle()
        for (user_id, agent, provider, model), word in self._learned.items():
            key: dict[str, Any] = {
                "user_id": user_id,
                "agent": agent,
                "provider": provider,
                "model": model,
            }
            RememberedLimit.with_disproved.update_or_create(**key, defaults=word._asdict())
        for entry_id, hits in sorted(self._hits.items()):
            LimitEntry.objects.filter(pk=entry_id).update(hits=F("hits") + hits)
        return (bool(self._in_use) and cache.hasten(self._in_use, self._now)) or wanted

    def _in_hand(self) -> set[int]:
        """Entries that this transaction refers to but has not written down yet."""
        bound = {session.limit_entry_id for session in self._loaded_sessions()}
        return {pk for pk in bound if pk} | {entry.pk for entry in self._entries.values() if entry}

    def _learn(self, session: Session, size: int, at: datetime) -> None:
        """History may come in any order, and the newest word counts."""
        self._recall(session)
        if (key := _memory_key(session)) and at >= not_after(self._memory[key].at or at, self._now):
            self._memory[key] = self._learned[key] = _Word(size, at)

    def _recall(self, session: Session) -> int | None:
        key = _memory_key(session)
        if key is None:
            return None
        if key not in self._memory:
            self._memory[key] = _Word(*next(iter(_remembered(*key)), (0, None)))
        return self._memory[key].tokens or None


@prepared
def _remembered(
    user_id: int, agent: str, provider: str, model: str
) -> QuerySet[RememberedLimit, tuple[int, datetime | None]]:
    found = RememberedLimit.with_disproved.filter(
        user=user_id, agent=agent, provider=provider, model=model
    )
    return found.values_list("tokens", "at")


def _memory_key(session: Session) -> _MemoryKey | None:
    meter = session.meter
    too_long = len(f"{meter.agent}{meter.provider}{meter.model}".encode()) > MAX_INDEXED_BYTES
    if too_long or not (meter.agent and meter.model):
        return None
    return session.user_id, meter.agent, meter.provider.casefold(), meter.model
