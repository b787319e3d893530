"""Each session's stored events, which also tell a repeat from a new one."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from sessions_app import models
from sessions_app.db.bulk import Table
from sessions_app.db.prepared import in_batches, prepared
from sessions_app.models import Session
from ullage.events import Event, parse_event

LOOKED_BACK = 200
"""Events, in search of one that is repeated."""

_IN_THE_LEDGER: dict[str, Any] = {
    "request": {"items", "cleared"},
    "aggregate": {"requests": {"__all__": {"items", "cleared"}}},
}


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
        self._keys.update(key for some in in_batches(keys) for (key,) in _stored_among(some))

    def holds(self, key: str) -> bool:
        return bool(key) and key in self._keys

    def has_same(self, session: Session, event: Event) -> bool:
        """For an event with neither an id nor a time. It reads all the session's events."""
        data = as_stored(event, None)
        unsaved = any(row.session_id == session.id and row.data == data for row in self._rows)
        return unsaved or session.events.filter(data=data).exists()

    def ends_same_turn(self, session: Session, idle: Event) -> bool:
        """Whether this was said before, with no sign of another turn since."""
        self.save()
        latest = list(session.events.order_by("-pk").values_list("type", "data")[:LOOKED_BACK])
        for place, (kind, stored) in enumerate(latest):
            if kind == "state" and parsed(stored) == idle:
                return True
            is_news = kind == "usage_update" and (kind, stored) not in latest[place + 1 :]
            if (
                is_news
                or kind == "request"
                or (kind == "state" and json.loads(stored)["state"] == "working")
            ):
                return False
        return False

    def add(self, row: HistoryRow) -> None:
        self._keys.add(row.key)
        self._rows.append(row)

    def correct(
        self, session: Session, column: str, wrong: int, right: int | None, since: datetime
    ) -> None:
        """Change a figure of the meter's, as it was noted beside the session's events."""
        session.events.filter(at__gte=since, **{column: wrong}).update(**{column: right})
        change: dict[str, Any] = {column: right}
        for index, row in enumerate(self._rows):
            if row.session_id == session.id and row.at >= since and getattr(row, column) == wrong:
                self._rows[index] = row._replace(**change)

    def save(self) -> None:
        """Write the rows so far, so that a query can find them."""
        if self._rows:
            Table(models.Event, HistoryRow._fields).insert(self._rows)
        self._rows = []


@prepared
def _stored_among(keys: list[str]) -> QuerySet[models.Event, tuple[str]]:
    return models.Event.objects.filter(key__in=keys, key__gt="").values_list("key")


def key_of(session: Session, event: Event) -> str:
    return f"{session.id}:{event.id}" if event.id else ""


def parsed(stored: str) -> Event:
    return parse_event(json.loads(stored))


def as_stored(event: Event, more: dict[str, Any] | None) -> str:
    serialize = event.__pydantic_serializer__.to_json
    # Any `exclude` doubles the work.
    has_contents = not event.model_fields_set.isdisjoint(("items", "cleared", "requests"))
    left_out = _IN_THE_LEDGER.get(event.type) if has_contents else None
    text = serialize(event, exclude_unset=True, exclude=left_out).decode()
    return json.dumps(json.loads(text) | more) if more else text
