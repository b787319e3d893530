"""The client notices nothing. No Ullage server runs in these tests."""

import gzip
import json
import random
import socket
import threading
from types import SimpleNamespace

import httpx
import pytest

from tests.support import eventually, free_port
from tests.support.proxy import respond
from tests.support.server import Server

PIECE = b'data: {"choices": [{"delta": {"content": "a"}}]}\n\n'
USAGE = b'data: {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 1}}\n\n'
CHAT = "/v1/chat/completions"
STREAMED = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "hello"}]}


def raw(proxy, request):
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(request)
        return client.makefile("rb").read()


@pytest.mark.parametrize("path", [CHAT, "/api/blobs/sha256%3Aab//x%0A?a=%2F+b&a"])
def test_a_request_and_its_reply_pass_unchanged(proxy_to, mock_provider, path):
    body, reply = random.Random(0).randbytes(3_000_000), gzip.compress(b"anything")

    def answer(handler):
        handler.send_response_only(418, "Short and stout")
        for header in ("Content-Encoding: gzip", "Set-Cookie: a=1", "Set-Cookie: b=2"):
            handler.send_header(*header.split(": "))
        handler.send_header("Content-Length", len(reply))
        handler.end_headers()
        handler.wfile.write(reply)

    proxy = proxy_to(mock := mock_provider({path: answer}))
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    sent = {"Authorization": "Bearer k", "Content-Encoding": "gzip", "Content-Length": "3000000"}
    head += "".join(f"{name}: {value}\r\n" for name, value in sent.items())
    for _ in range(2):  # The second would carry the cookies, if they were kept.
        answered, _, content = raw(proxy, f"{head}\r\n".encode() + body).partition(b"\r\n\r\n")
        assert content == reply
        assert answered.decode().split("\r\n") == [
            *("HTTP/1.1 418 Short and stout", "Content-Encoding: gzip"),
            *("Set-Cookie: a=1", "Set-Cookie: b=2", f"Content-Length: {len(reply)}"),
            "Connection: close",
        ]
        seen = mock.seen[-1]
        assert (seen.path, seen.body) == (path, body)
        assert dict(seen.headers) == sent | {"Host": mock.url[7:], "Connection": "close"}


@pytest.mark.parametrize("options", [(), ("--add-usage",)])
def test_each_piece_passes_before_the_next_is_made(proxy_to, mock_provider, options):
    was_read = threading.Event()

    def answer(handler):
        respond(handler, PIECE, "text/event-stream")
        assert was_read.wait(30)
        handler.wfile.write(b"data: [DONE]\n\n")

    proxy = proxy_to(mock_provider({CHAT: answer}), *options)
    with proxy.http.stream("POST", CHAT, json=STREAMED, timeout=10) as reply:
        pieces = reply.iter_raw()
        assert next(pieces) == PIECE
        was_read.set()
        assert b"".join(pieces) == b"data: [DONE]\n\n"


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_client_that_leaves_cancels_the_call(proxy_to, mock_provider, has_begun):
    was_cancelled = threading.Event()

    def answer(handler):
        if has_begun:
            respond(handler, PIECE, "text/event-stream")
        if handler.connection.recv(1) == b"":
            was_cancelled.set()

    proxy = proxy_to(mock := mock_provider({CHAT: answer}))
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(
            f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{{}}".encode()
        )
        mock.wait_until_asked()
        assert not has_begun or client.recv(1)
        assert not was_cancelled.is_set()
    assert was_cancelled.wait(15)


def test_a_reply_that_breaks_off_breaks_off_for_the_client(proxy_to, mock_provider):
    def answer(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")

    with pytest.raises(httpx.RemoteProtocolError):
        proxy_to(mock_provider({CHAT: answer})).chat("hello")


def test_it_goes_only_to_its_upstream(proxy_to, mock_provider):
    def redirect(handler):
        handler.send_response(307)
        handler.send_header("Location", other.url)
        handler.end_headers()

    other, mock = mock_provider({}), mock_provider({"/moved": redirect})
    proxy, elsewhere = proxy_to(mock), other.url[7:]
    assert proxy.http.get("/moved").status_code == 307
    for line in (
        f"GET {other.url}/a",
        f"GET //{elsewhere}/b",
        f"GET /@{elsewhere}",
        f"CONNECT {elsewhere}",
    ):
        raw(proxy, f"{line} HTTP/1.0\r\nHost: {elsewhere}\r\n\r\n".encode())
    assert (len(mock.seen), other.seen) == (4, [])


def test_a_web_page_cannot_reach_it_by_a_name_of_its_own(proxy_to, mock_provider):
    proxy = proxy_to(mock_provider({"/": {}}))
    hosts = {"pages.example": 403, "localhost:1": 200, "[::1]": 200, "host.docker.internal": 200}
    assert {h: proxy.http.get("/", headers={"Host": h}).status_code for h in hosts} == hosts


def test_an_upstream_that_is_down_gives_an_error_that_names_it(proxy_to):
    down = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}")
    reply = proxy_to(down).chat("hello")
    assert (reply.status_code, down.url in reply.json()["error"]["message"]) == (502, True)


@pytest.mark.parametrize("client_asks", [False, True])
def test_added_usage_reaches_only_a_client_that_asked(proxy_to, mock_provider, client_asks):
    mock = mock_provider({CHAT: lambda h: respond(h, PIECE + USAGE + b"end", "text/event-stream")})
    options = {"stream_options": {"include_usage": True}}
    reply = proxy_to(mock, "--add-usage").http.post(
        CHAT, json=STREAMED | (options if client_asks else {})
    )
    assert json.loads(mock.seen[0].body) == STREAMED | options
    assert reply.content == PIECE + USAGE * client_asks + b"end"


def test_no_prompt_reply_or_key_is_stored_or_logged(proxy_to, mock_provider, tmp_path):
    usage = {"prompt_tokens": 4321, "completion_tokens": 1}
    mock = mock_provider(
        {CHAT: {"choices": [{"message": {"content": "classified"}}], "usage": usage}}
    )
    proxy, key = proxy_to(mock), {"Authorization": "Bearer classified"}
    proxy.chat("classified", headers=key)
    mock.routes[CHAT] = 400, {"error": "classified: prompt is too long: 9 tokens > 8 maximum"}
    proxy.chat("classified", headers=key)
    raw(proxy, b"GET /classified HTTP/1.1\r\nAuthorization : classified\r\n\r\n")
    proxy.stop()

    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (b'"input":4321' in written, b'"limit":8' in written) == (True, True)
    assert b"classified" not in written
    assert not any("Authorization" in seen.headers for seen in mock.seen if seen.path != CHAT)


def test_a_probe_that_hangs_holds_up_no_call(proxy_to, mock_provider):
    gate = threading.Event()
    mock = mock_provider({CHAT: {}, "/v1/models": lambda handler: gate.wait(30)})
    proxy = proxy_to(mock)
    proxy.chat("hello")
    eventually(lambda: mock.seen[-1].path == "/v1/models")
    assert proxy.http.post(CHAT, json=STREAMED, timeout=4).json() == {}
    gate.set()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--upstream localhost:11434 --port 0", "give the server's root"),
        ("--upstream http://me:secret@127.0.0.1:1 --port 0", "leave passwords"),
        ("--upstream http://127.0.0.1:9 --port 9", "relay to itself"),
        ("--upstream http://127.0.0.1:9 --port 0 --key-env HOME", "must start with ULLAGE_KEY_"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, cause):
    result = Server(tmp_path).run("proxy", *options.split())
    assert (result.returncode, cause in result.stderr, "secret" in result.stderr) == (
        2,
        True,
        False,
    )
