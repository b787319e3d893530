"""A download is made only as fast as it is read."""

import re
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection, IncompleteRead

import pytest

from sessions_app.db import turns
from tests.support import eventually
from tests.support.ledger import request

ROWS = 3_000
EXPORTS = ["/usage/export?format=csv", "/usage/export", "/me/export"]
DOWNLOADS = (
    "import gc; from dashboard import downloads; "
    "every = [one for one in gc.get_objects() if type(one) is downloads.Request]; "
    "paced = [one for one in every if one.producer and one.channel]; "
)
REQUEST_THREADS = "import threading; sum('ThreadPool' in t.name for t in threading.enumerate())"


@pytest.fixture(autouse=True)
def _history(own_server, api):
    for start in range(0, ROWS, 500):
        api.send(*(request(f"{n:0200}") for n in range(start, start + 500)))
    eventually(lambda: own_server.evaluate("import gc; gc.get_freeze_count()"))
    own_server.evaluate("from sessions_app.api import export; export.ROWS_AT_ONCE = 100; 0")


def begin(api, path):
    """A client with little room of its own, which has read only the headers."""
    client = HTTPConnection("127.0.0.1", api.server.port)
    client.sock = socket.socket()
    client.sock.settimeout(30)
    client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16_384)
    client.sock.connect(("127.0.0.1", api.server.port))
    client.request("GET", f"/api/v1{path}", headers=api.headers | {"Connection": "close"})
    response = client.getresponse()
    assert response.status == 200
    return closing(response)


def waiting(server):
    """How many bytes have been made, of each download that waits for its reader."""
    return server.evaluate(
        DOWNLOADS + "[one.sentLength for one in paced if one.producer.has_room._waiters]"
    )


@pytest.mark.parametrize("path", EXPORTS)
def test_an_export_waits_for_its_reader_and_then_arrives_whole(own_server, api, path):
    with begin(api, path) as response:
        (made,) = eventually(lambda: waiting(own_server))
        body = response.read()
    assert made < 500_000 < len(body)
    keys = re.findall(rb"[0-9]{200}", body)
    assert list(map(int, keys[-ROWS:])) == list(range(ROWS))


def test_stalled_exports_keep_nobody_from_the_database_and_end_with_their_clients(own_server, api):
    with ExitStack() as clients:
        for _ in range(turns.AT_ONCE + 1):
            clients.enter_context(begin(api, "/usage/export"))
        eventually(lambda: len(waiting(own_server)) > turns.AT_ONCE)
        assert api.spent()[0] == ROWS
        threads = own_server.evaluate(REQUEST_THREADS)
    eventually(lambda: own_server.evaluate(REQUEST_THREADS) <= threads - turns.AT_ONCE - 1)
    assert (waiting(own_server), "Traceback" in own_server.log) == ([], False)


def test_a_client_that_stalls_for_good_is_cut_off_and_can_tell(own_server, api):
    idle = own_server.evaluate(REQUEST_THREADS)
    own_server.evaluate("from dashboard import downloads; downloads.STALLED_SECONDS = 0.2; 0")
    with begin(api, "/me/export") as response:
        eventually(lambda: own_server.evaluate(DOWNLOADS + "not paced"))
        eventually(lambda: own_server.evaluate(REQUEST_THREADS) <= idle)
        with pytest.raises((ConnectionResetError, IncompleteRead)):
            response.read()
    assert "Traceback" not in own_server.log


def test_an_export_that_fails_half_way_is_broken_off(own_server, api):
    with begin(api, "/usage/export") as response:
        eventually(lambda: waiting(own_server))
        own_server.evaluate("export.islice = None; 0")
        with pytest.raises((ConnectionResetError, IncompleteRead)):
            response.read()
    assert "already been started" not in own_server.log
