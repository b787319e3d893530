"""Each session's stored events, which also tell a repeat from a new one."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sessions_app import models
from sessions_app.db.bulk import Table, Texts
from sessions_app.models import Session
from ullage.events import Event


class HistoryRow(NamedTuple):
    """A `models.Event`, without the cost of a model instance."""

    session_id: int
    key: str
    at: datetime
    type: str
    data: str
    used: int | None
    limit: int | None
    mark: str


class History:
    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._rows: list[HistoryRow] = []

    def load(self, keys: Iterable[str]) -> None:
        """Find out which of these are stored already."""
        stored = models.Event.objects.filter(key__among=Texts(list(keys)), key__gt="")
        self._keys.update(stored.values_list("key", flat=True))

    def holds(self, key: str) -> bool:
        return bool(key) and key in self._keys

    def has_same(self, session: Session, event: Event) -> bool:
        """For an event with neither an id nor a time. It reads all the session's events."""
        data = as_stored(event, None)
        unsaved = any(row.session_id == session.id and row.data == data for row in self._rows)
        return unsaved or session.events.filter(data=data).exists()

    def add(self, row: HistoryRow) -> None:
        self._keys.add(row.key)
        self._rows.append(row)

    def save(self) -> None:
        Table(models.Event, HistoryRow._fields).insert(self._rows)


def key_of(session: Session, event: Event) -> str:
    return f"{session.id}:{event.id}" if event.id else ""


def as_stored(event: Event, more: dict[str, Any] | None) -> str:
    text = event.__pydantic_serializer__.to_json(event, exclude_unset=True).decode()
    return json.dumps(json.loads(text) | more) if more else text
