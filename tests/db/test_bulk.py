"""Rows come back as they were written, whether they go one at a time or together."""

from datetime import UTC, datetime

import pytest
from django.db import IntegrityError, transaction

from sessions_app.db.bulk import Table
from sessions_app.models import Event
from tests.support import reading

COLUMNS = ["data", "at", "used", "mark"]
TEXTS = ["", "\\N", "tab\tline\nreturn\r", "\\.", "it's 100%s", '{"é": "\\u0000 🙂"}']


def values(count, shift=0):
    moment = datetime(2026, 1, 2, 3, 4, 5, 678_901 + shift, UTC)
    used = [None, 0, 2**31 - 1]
    return [(TEXTS[(n + shift) % 6], moment, used[(n + shift) % 3], "1") for n in range(count)]


@pytest.fixture
def session(ledger):
    ledger.send(reading(1))
    Event.objects.all().delete()
    return ledger.session()


def insert(session, rows, key=""):
    table = Table(Event, [*COLUMNS, "session_id", "key", "type"])
    table.insert((*row, session.pk, key, "note") for row in rows)


@pytest.mark.parametrize("count", [1, 30])
def test_rows_keep_their_values_and_their_order(session, count):
    stored = Event.objects.order_by("pk")
    insert(session, values(count))
    assert list(stored.values_list(*COLUMNS)) == values(count)

    ids = list(stored.values_list("pk", flat=True))
    twice = zip(values(count, 1) + values(count, 2), ids * 2, strict=True)
    Table(Event, [*COLUMNS, "id"]).update((*row, pk) for row, pk in twice)
    assert list(stored.values_list(*COLUMNS)) == values(count, 2)

    Table(Event, ["used", "id"]).update((None, pk) for pk in ids)
    assert not stored.exclude(used=None)


def test_a_refused_row_raises_djangos_own_error(session):
    with pytest.raises(IntegrityError), transaction.atomic():
        insert(session, values(30), key="same")
