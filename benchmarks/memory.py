"""The server's memory, as connections come and go and as exports wait for their readers."""

import json
import socket
import time
from collections.abc import Iterator

from benchmarks import ingest, servers
from benchmarks.results import Result
from benchmarks.servers import Running

EARLY, LATE = 2_000, 10_000
REQUESTS = 60_000
READ_BYTES_A_SECOND = 100_000

_UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dWxsYWdlIGJlbmNobWFyaw==",
}


def every_row() -> Iterator[Result]:
    yield from ingest.memory()
    yield from connections()
    yield from exports()


def _ask(server: Running, path: str, headers: dict[str, str], body: str = "") -> socket.socket:
    """Returns once the answer has begun."""
    given = {"Host": "localhost", "Content-Length": len(body), **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in given.items())
    link = socket.create_connection(("127.0.0.1", server.port))
    link.sendall(f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\n{head}\r\n{body}".encode())
    if (status := link.recv(4096)[:12]) not in (b"HTTP/1.1 200", b"HTTP/1.1 101"):
        raise RuntimeError(f"{path} answered {status!r}")
    return link


def connections() -> Iterator[Result]:
    frame = json.dumps({"events": [{"type": "usage_update", "session": "s", "used": 1}]})
    for kind, path, body in (
        ("POSTs, each on a new connection", "/api/v1/events", frame),
        ("senders' sockets", "/ws/ingest", ""),
        ("viewers' sockets", "/ws/board", ""),
    ):
        with servers.scratch() as folder, servers.product(folder) as server:
            cookie = f"ullage_session={server.signed_in().cookies['ullage_session']}"
            viewer = {"Cookie": cookie, "Origin": "http://localhost"}
            headers = server.headers | ({} if body else viewer | _UPGRADE)
            sizes = []
            for count in (EARLY, LATE - EARLY):
                for _ in range(count):
                    _ask(server, path, headers, body).close()
                sizes.append(server.memory_mib())
        early, late = sizes
        yield Result(f"MiB after {LATE:,} {kind}, against {EARLY:,}", late, early, most=1.2)


def _peak_while_reading(server: Running, path: str, seconds: float) -> float:
    peak, deadline = 0.0, time.monotonic() + seconds
    with _ask(server, path, server.headers) as link:
        while time.monotonic() < deadline:
            link.recv(READ_BYTES_A_SECOND // 10)
            peak = max(peak, server.memory_mib())
            time.sleep(0.1)
    return peak


def exports() -> Iterator[Result]:
    with servers.scratch() as folder:
        with servers.product(folder) as server:
            ingest.rate(server, REQUESTS, 100, "request")
        # Started afresh, or the export would fit in what the events have left free.
        with servers.product(folder) as server:
            time.sleep(10)  # For the analysis of the new sessions.
            before = server.memory_mib()
            peak = _peak_while_reading(server, "/api/v1/me/export", 20)
    measure = f"Peak MiB while an export of {REQUESTS:,} requests is read slowly, against before"
    yield Result(measure, peak, before, most=1.2)
