"""Requests beyond those that may use the database at once wait for their turn."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.db import OperationalError, connection

from sessions_app.db import turns
from tests.support import burst, reading


def query():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        return cursor.fetchone()[0]


def test_a_burst_of_every_kind_is_answered(own_server, api):
    assert burst.of_everything(own_server, api, 300) == burst.all_answered(300)
    assert api.spent()[0] == 300
    assert "Traceback" not in own_server.log


def test_events_are_stored_while_pages_hold_every_turn(own_server, api):
    own_server.evaluate(
        "from sessions_app.db import turns; [turns._free.acquire() for _ in range(turns.AT_ONCE)]"
    )
    with ThreadPoolExecutor() as pool:
        page = pool.submit(api.session)
        api.send(reading(7))
        assert not page.done()
        own_server.evaluate("turns._free.release()")
        assert page.result()["used"] == 7


@pytest.mark.parametrize("ending", [lambda: connection.close(), turns.step_aside, None])
def test_a_turn_passes_on_when_its_request_closes_or_ends(admin, monkeypatch, ending):
    monkeypatch.setattr(turns, "_free", threading.BoundedSemaphore(1))
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0)

    def another_request():
        with turns.as_request():
            return query()

    with ThreadPoolExecutor(1) as other, ExitStack() as first:
        connection.close()
        first.enter_context(turns.as_request())
        query()
        with pytest.raises(OperationalError, match="too many requests"):
            other.submit(another_request).result()
        (ending or first.close)()
        assert other.submit(another_request).result() == 1
