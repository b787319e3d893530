"""The sessions that one transaction works on, each loaded once and saved once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sessions_app.models import Session

_FIXED = ("id", "user", "source", "name")
_SAVED = [field.name for field in Session._meta.concrete_fields if field.name not in _FIXED]


class SessionKey(NamedTuple):
    user_id: int
    source: str
    name: str


class SessionSet:
    def __init__(self) -> None:
        self._by_key: dict[SessionKey, Session] = {}
        self._by_id: dict[int, Session] = {}
        self._touched: dict[int, Session] = {}

    def ensure(self, first_seen: Mapping[SessionKey, datetime]) -> None:
        """Load these sessions, creating those that are new."""
        names = defaultdict(list)
        for key in first_seen.keys() - self._by_key.keys():
            names[key.user_id, key.source].append(key.name)
        for (user_id, source), some in names.items():
            self._keep(Session.objects.filter(user_id=user_id, source=source, name__in=some))
        new = [
            Session(**key._asdict(), created_at=at, updated_at=at)
            for key, at in first_seen.items()
            if key not in self._by_key
        ]
        for session in self._keep(Session.objects.bulk_create(new)):
            self.touch(session)

    def get(self, key: SessionKey, at: datetime) -> Session:
        if key not in self._by_key:
            self.ensure({key: at})
        return self._by_key[key]

    def by_id(self, ids: Iterable[int]) -> dict[int, Session]:
        wanted = set(ids)
        self._keep(Session.objects.in_bulk(wanted - self._by_id.keys()).values())
        return {pk: self._by_id[pk] for pk in wanted if pk in self._by_id}

    def one(self, pk: int) -> Session:
        return self._by_id.get(pk) or self.by_id([pk])[pk]

    def parents_of(self, session: Session) -> list[Session]:
        """Nearest first."""
        return self._chain(session, "parent_id")

    def origins_of(self, session: Session) -> list[Session]:
        return self._chain(session, "forked_from_id")

    def loaded(self) -> list[Session]:
        return list(self._by_id.values())

    def touch(self, session: Session) -> None:
        self._touched[session.pk] = session

    def save(self) -> list[Session]:
        touched = list(self._touched.values())
        for session in touched:
            session.store()
        # An upsert is one short statement, where `bulk_update` builds a CASE for every column.
        Session.objects.bulk_create(
            touched, update_conflicts=True, unique_fields=["id"], update_fields=_SAVED
        )
        self._touched.clear()
        return touched

    def _chain(self, session: Session, link: str) -> list[Session]:
        chain = []
        while pk := getattr(session, link):
            session = self.one(pk)
            chain.append(session)
        return chain

    def _keep(self, sessions: Iterable[Session]) -> list[Session]:
        kept = list(sessions)
        for session in kept:
            self._by_key[SessionKey(session.user_id, session.source, session.name)] = session
            self._by_id[session.pk] = session
        return kept
