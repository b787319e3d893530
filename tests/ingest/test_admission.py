"""What the real server refuses before it has a request's body."""

import json
import resource
import socket
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from subprocess import Popen

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.support import ULLAGE, eventually, program, reading
from tests.support.server import exchange
from ullage.wire import MAX_EXPORT_BYTES, MAX_FRAME_BYTES

HUGE, CHUNKED = {"Content-Length": 300_000_000}, {"Transfer-Encoding": "chunked"}
ROUTES = ["/v1/traces", "/v1/logs", "/v1/metrics", "/api/v1/events", "/api/v1/budgets"]


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), 15)


def answer(server, path, headers, body=b""):
    """To a request that is never finished."""
    given = {"Host": "localhost", "Content-Type": "application/json", **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in given.items())
    with connect(server) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + body)
        (response := HTTPResponse(connection)).begin()
        return response.status, response.read().decode()


def test_a_body_with_no_good_token_is_refused_before_it_is_sent(server, api_for, admin):
    for path in ROUTES:
        for headers in (HUGE, CHUNKED, {"Content-Length": 100_000, "Authorization": "Bearer no"}):
            status, text = answer(server, path, headers)
            assert (status, "send a valid token" in str(json.loads(text))) == (401, True)
    assert answer(server, "/v1/logs?x", HUGE | api_for(admin, "read").headers)[0] == 403


def test_a_body_past_its_routes_limit_is_refused_before_it_ends(server, api):
    for path in (*ROUTES, "/login/", "/nowhere"):
        limit = MAX_EXPORT_BYTES if path.startswith("/v1") else MAX_FRAME_BYTES
        chunk = b"%x\r\n%b\r\n" % (limit + 1, bytes(limit + 1))
        for headers, body in (({"Content-Length": limit + 1}, b""), (CHUNKED, chunk)):
            status, text = answer(server, path, headers | api.headers, body)
            assert (status, f"the limit is {limit:,} bytes" in text) == (413, True)


def test_a_client_that_sends_all_before_it_reads_gets_its_answer(server, api):
    for headers, status in (({}, 401), (api.headers, 413)):
        with closing(HTTPConnection("127.0.0.1", server.port)) as client:
            client.request("POST", "/v1/traces", bytes(30_000_000), headers)
            assert client.getresponse().status == status


def test_only_an_admitted_client_is_told_to_continue(server, api):
    head = "POST /v1/logs HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 99999\r\n"
    for token, status in (("wrong", b"401"), (api.token, b"100")):
        with connect(server) as connection:
            connection.sendall(f"{head}Authorization: Bearer {token}\r\n\r\n".encode())
            assert connection.recv(12) == b"HTTP/1.1 " + status


def test_bodies_as_large_as_allowed_share_a_connection(server, api):
    for used in (1, 2):
        frame = json.dumps({"events": [reading(used)]}).encode().ljust(MAX_FRAME_BYTES)
        reply = api.http.post("/events", content=frame if used == 1 else iter([frame]))
        assert (reply.status_code, api.session()["used"]) == (200, used)


def test_an_acp_frame_of_countless_values_is_refused(server, api):
    with api.socket("/ws/acp") as sender:
        assert "JSON values" in exchange(sender, '{"x": [' + "{}," * 1_000_000 + "0]}")["error"]


def test_at_the_file_limit_pages_load_and_the_cause_is_logged_once(unstarted_server, api):
    def limited(arguments, env, folder, stdout, stderr):
        with stdout.open("a") as log:
            command = [program("prlimit"), "--nofile=100:200", ULLAGE, *arguments]
            return Popen(command, env=env, cwd=folder, stdout=log, stderr=log)

    def another(sockets):
        with suppress(InvalidStatus):
            return sockets.enter_context(api.socket())

    unstarted_server.launch = limited
    server = unstarted_server.start()
    if Path("/proc").is_dir():
        assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (200, 200)
    with ExitStack() as sockets:
        senders = [sockets.enter_context(api.socket()) for _ in range(100)]
        with pytest.raises(InvalidStatus, match="503"), api.socket():
            pass
        for _ in range(150):
            sockets.enter_context(connect(server))
        assert httpx.get(f"{server.url}/login/", trust_env=False, timeout=30).status_code == 200
        assert exchange(senders[0], {"seq": 1, "events": [reading(5)]}) == {"ack": 1}
        senders[0].close()
        eventually(lambda: another(sockets))
    assert server.log.count("the limit on open files is 200") == 1
