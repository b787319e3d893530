"""A connection that has closed leaves nothing in the server's memory."""

import httpx
import pytest

from tests.support import eventually, reading
from tests.support.server import exchange

OPENED = 120
KINDS = "('Server', 'Channel', 'Request', 'WebSocketProtocol', 'ASGIRequest', 'BoardSocket')"
MOST_OF_A_KIND = (
    "import gc; from collections import Counter; "
    "kinds = Counter(type(one).__name__ for one in gc.get_objects()); "
    f"max(kinds[name] for name in {KINDS})"
)


@pytest.mark.parametrize("kind", ["request", "sender", "viewer"])
def test_closed_connections_are_freed_without_pythons_own_collections(own_server, api, kind):
    cookies = httpx.get(own_server.link, trust_env=False).cookies
    viewer = {"Cookie": f"ullage_session={cookies['ullage_session']}"}

    def open_and_close():
        if kind == "request":
            api.http.get("/sessions", headers={"Connection": "close"}).raise_for_status()
        elif kind == "sender":
            with api.socket() as socket:
                assert exchange(socket, {"seq": 1, "events": [reading(1)]}) == {"ack": 1}
        else:
            with own_server.socket("/ws/board", viewer, origin=own_server.url):
                pass

    eventually(lambda: own_server.evaluate("import gc; gc.get_freeze_count()"))
    own_server.evaluate("from dashboard import garbage; garbage.EVERY = 10; gc.disable()")
    for _ in range(OPENED):
        open_and_close()
    # Daphne itself keeps the last second's.
    eventually(lambda: open_and_close() or own_server.evaluate(MOST_OF_A_KIND) < OPENED / 2)
    assert "Traceback" not in own_server.log
