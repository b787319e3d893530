"""The sessions that one transaction works on, each loaded once and saved once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from django.db.models import QuerySet

from sessions_app.core import identity
from sessions_app.db.bulk import Table, columns_of
from sessions_app.db.prepared import prepared
from sessions_app.models import links
from sessions_app.models.findings import CacheMiss, ToolUse
from sessions_app.models.sessions import NEAR_LIMIT, RECENT, Session, sessions_numbered

MAX_KEPT_BETWEEN_COMMITS = 2_000

_NEVER_SAVED = (
    "id",
    "user_id",
    "source",
    "name",
    "thinned_through",
    "thinned_until",
    "deletion_id",
)
# What a reading changes. Leaving the rest alone spares their indexes.
_OFTEN_SAVED = [
    *("updated_at", "version", "stored_meter", "stored_totals"),
    *("last_position", "fill", "revision"),
]
_SELDOM_SAVED = columns_of(Session, without=[*_NEVER_SAVED, *_OFTEN_SAVED])
_IN_NO_ORDER = (
    *("connection", "heard_directly", "reporters", "alarms", "agent_size"),
    *("analysed", "warm_until", "cache_life", "warm_cost", "cold_cost"),
    *("state", "unseen", "finished_at"),
)
"""These move no session in an unfiltered list, except through its `urgency`."""
_LISTED_BY = itemgetter(*(n for n, name in enumerate(_SELDOM_SAVED) if name not in _IN_NO_ORDER))


class SessionKey(NamedTuple):
    user_id: int
    source: str
    name: str


class _Before(NamedTuple):
    updated_at: datetime
    look: str | None
    """None if it is archived, and so nobody's twin."""
    is_near: bool
    state: tuple[str, bool]
    totals: tuple[str, int]

    @classmethod
    def of(cls, session: Session) -> "_Before":
        is_near = (session.fill or 0) >= NEAR_LIMIT
        state = (session.state, session.unseen)
        look = None if session.archived_at else session.label_start
        return cls(
            session.updated_at, look, is_near, state, (session.stored_totals, session.revision)
        )


Kept = dict[SessionKey, Session]
"""Sessions as the last commits left them. One is used again only if its row has not moved on."""


class SessionSet:
    def __init__(self, kept: Kept | None = None) -> None:
        self.unused: set[int] = set()
        """Those that it created, until an event for one is accepted or another is linked to it."""
        self.removed_from: set[int] = set()
        """The users whose sessions it has deleted."""
        self._kept = {} if kept is None else kept
        self._seldom = Table(Session, [*_SELDOM_SAVED, "id"])
        self._by_key: dict[SessionKey, Session] = {}
        self._by_id: dict[int, Session] = {}
        self._as_loaded: dict[int, Sequence[object]] = {}
        self._before: dict[int, _Before] = {}
        self._rearranged: set[int] = set()
        self._touched: dict[int, Session] = {}
        self._saved: dict[int, Session] = {}

    def ensure(self, first_seen: Mapping[SessionKey, datetime]) -> None:
        """Load these sessions, creating those that are new."""
        self.create({key: first_seen[key] for key in self.load(first_seen)})

    def load(self, keys: Collection[SessionKey]) -> list[SessionKey]:
        """Returns the keys that name no session."""
        kept = {key: self._kept[key] for key in keys if key in self._kept}
        self._reuse(list(kept.values()))
        self._by_key |= {key: self._by_id[s.id] for key, s in kept.items() if s.id in self._by_id}
        names = defaultdict(list)
        for key in set(keys) - self._by_key.keys():
            names[key.user_id, key.source].append(key.name)
        for (user_id, source), some in names.items():
            self._hold(_named(user_id, source, some))
        self._find_elsewhere([key for key in keys if key not in self._by_key])
        return [key for key in keys if key not in self._by_key]

    def create(self, first_seen: Mapping[SessionKey, datetime]) -> None:
        """For keys that `load` did not find."""
        if not first_seen:
            return
        new: dict[object, Session] = {}
        for key, at in first_seen.items():
            if key not in self._by_key:
                anywhere = identity.global_id(key.name)
                blank = Session(**key._asdict(), global_id=anywhere, created_at=at, updated_at=at)
                self._by_key[key] = new.setdefault((key.user_id, anywhere or key), blank)
        for session in self._hold(Session.objects.bulk_create(new.values())):
            self.touch(session)
            self.unused.add(session.id)
            self._rearranged.add(session.id)

    def find(self, key: SessionKey) -> Session | None:
        if key not in self._by_key:
            self.load([key])
        return self._by_key.get(key)

    def in_hand(self, key: SessionKey) -> Session | None:
        return self._by_key.get(key)

    def get(self, key: SessionKey, at: datetime) -> Session:
        if key not in self._by_key:
            self.ensure({key: at})
        return self._by_key[key]

    def by_id(self, ids: Iterable[int]) -> dict[int, Session]:
        wanted = set(ids)
        if unheld := wanted - self._by_id.keys():
            self._hold(sessions_numbered(unheld).values())
        return {pk: self._by_id[pk] for pk in wanted if pk in self._by_id}

    def one(self, pk: int) -> Session:
        return self._by_id.get(pk) or self.by_id([pk])[pk]

    def parents_of(self, session: Session) -> list[Session]:
        """Nearest first."""
        return self._chain(session, "parent_id", links.with_parents)

    def origins_of(self, session: Session) -> list[Session]:
        return self._chain(session, "forked_from_id", links.with_origins)

    def loaded(self) -> list[Session]:
        return list(self._by_id.values())

    def touch(self, session: Session) -> None:
        self._touched[session.id] = session

    def touched(self) -> list[Session]:
        return list(self._touched.values())

    def changed(self) -> dict[int, Session]:
        """By id, all that have been touched, whether or not they are saved yet."""
        return self._saved | self._touched

    def is_rearranged(self, saved: Session, now: datetime) -> bool:
        """Whether anything has changed by which an unfiltered list orders or counts it."""
        before = self._before[saved.id]
        return (
            saved.id in self._rearranged
            or before.is_near != _Before.of(saved).is_near
            or min(before.updated_at, saved.updated_at) < now - RECENT
        )

    def looks_changed(self, saved: Session, now: datetime) -> set[str]:
        """The labels that have gained or lost it as a twin."""
        before = self._before[saved.id]
        was = before.look if before.updated_at >= now - RECENT else None
        return set(filter(None, {was} ^ {_Before.of(saved).look}))

    def is_restated(self, saved: Session) -> bool:
        return self._before[saved.id].state != (saved.state, saved.unseen)

    def has_spent(self, saved: Session) -> bool:
        return self._before[saved.id].totals != _Before.of(saved).totals

    def delete(self, ids: Iterable[int]) -> None:
        doomed = self.by_id(ids)
        self.removed_from.update(session.user_id for session in doomed.values())
        self._by_key = {key: one for key, one in self._by_key.items() if one.id not in doomed}
        for pk in doomed:
            del self._by_id[pk]
            self.unused.discard(pk)
            self._touched.pop(pk, None)
            self._saved.pop(pk, None)
        for findings in (ToolUse, CacheMiss):  # A cascade would leave them in the roll-ups.
            findings.objects.filter(session__in=doomed).delete()
        Session.objects.filter(pk__in=doomed).delete()

    def save(self) -> list[Session]:
        """Writes those that were touched since the last time."""
        if not self._touched:
            return []
        self._saved |= self._touched
        touched, self._touched = list(self._touched.values()), {}
        changed = []
        for session in touched:
            session.store()
            if (values := self._seldom.values_of(session)) != self._as_loaded[session.id]:
                if _LISTED_BY(values) != _LISTED_BY(self._as_loaded[session.id]):
                    self._rearranged.add(session.id)
                self._as_loaded[session.id] = values
                changed.append(values)
        often = Table(Session, [*_OFTEN_SAVED, "id"])
        often.update(map(often.values_of, touched))
        self._seldom.update(changed)
        if len(self._kept) > MAX_KEPT_BETWEEN_COMMITS:
            self._kept.clear()
        self._kept.update(self._by_key)
        return touched

    def _find_elsewhere(self, keys: list[SessionKey]) -> None:
        """Sessions that were first reported under another source."""
        ids = {key: identity.global_id(key.name) or identity.subagent_id(key.name) for key in keys}
        if not (wanted := set(ids.values()) - {""}):
            return
        oldest = {(user, name): pk for user, name, pk in _known_anywhere(wanted)}
        for key, name in ids.items():
            if pk := oldest.get((key.user_id, name)):
                self._by_key[key] = self.one(pk)

    def _reuse(self, kept: list[Session]) -> None:
        if unheld := {session.id: session for session in kept if session.id not in self._by_id}:
            stamps = set(_stamps(unheld.keys()))
            self._hold(s for s in unheld.values() if (s.id, s.version, s.limit_entry_id) in stamps)

    def _chain(
        self, session: Session, link: str, reach: Callable[[list[int]], links.Parents]
    ) -> list[Session]:
        chain: list[Session] = []
        while pk := getattr(session, link):
            if chain and pk not in self._by_id:  # A long one, so read the rest at once.
                self.by_id(reach([pk]))
            session = self.one(pk)
            chain.append(session)
        return chain

    def _hold(self, sessions: Iterable[Session]) -> list[Session]:
        held = list(sessions)
        for session in held:
            self._by_key[SessionKey(session.user_id, session.source, session.name)] = session
            self._by_id[session.id] = session
            self._as_loaded[session.id] = self._seldom.values_of(session)
            self._before.setdefault(session.id, _Before.of(session))
        return held


@prepared
def _stamps(ids: Collection[int]) -> QuerySet[Session, tuple[int, int, int | None]]:
    return Session.objects.filter(pk__in=ids).values_list("id", "version", "limit_entry_id")


@prepared
def _named(user_id: int, source: str, names: list[str]) -> QuerySet[Session]:
    return Session.objects.filter(user=user_id, source=source, name__in=names)


@prepared
def _known_anywhere(global_ids: set[str]) -> QuerySet[Session, tuple[int, str, int]]:
    newest_first = Session.objects.filter(global_id__in=global_ids).order_by("-pk")
    return newest_first.values_list("user", "global_id", "pk")
