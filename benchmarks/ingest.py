"""Committed events a second, and memory."""

import asyncio
import json
import socket
import time
import uuid
from collections.abc import Iterator

from websockets.asyncio.client import connect
from websockets.sync.client import connect as connect_and_wait
from websockets.typing import Origin

from benchmarks import servers
from benchmarks.results import Result
from benchmarks.servers import Running

SENDERS, SESSIONS = 20, 200
EVENTS_IN_FLIGHT = 200
"""For each sender, and the same for every server."""


def _event(kind: str, session: int, n: int) -> dict[str, object]:
    common = {"type": kind, "session": f"s{session}"}
    if kind == "usage_update":
        return {**common, "used": 1000 + n, "size": 200_000}
    counts = {"input": 1000 + n, "output": 200, "cache_read": 800}
    return {**common, "request": uuid.uuid4().hex, "model": "claude-sonnet-4-5", **counts}


def rate(server: Running, total: int, per_frame: int, kind: str = "usage_update") -> float:
    """From the first frame to the last acknowledgement. Frames are encoded beforehand."""
    own = SESSIONS // SENDERS

    def frames(sender: int) -> list[str]:
        events = [_event(kind, sender * own + n % own, n) for n in range(total // SENDERS)]
        starts = range(0, len(events), per_frame)
        return [json.dumps({"seq": n, "events": events[n : n + per_frame]}) for n in starts]

    async def send(texts: list[str]) -> None:
        window = max(EVENTS_IN_FLIGHT // per_frame, 1)
        url = server.socket_url("/ws/ingest")
        async with connect(
            url, additional_headers=server.headers, proxy=None, ping_interval=None
        ) as link:
            for n in range(len(texts) + window):
                if n >= window and n - window < len(texts):
                    reply = json.loads(await link.recv())
                    if list(reply) != ["ack"]:
                        raise RuntimeError(f"the server answered {reply}")
                if n < len(texts):
                    await link.send(texts[n])

    async def everyone() -> None:
        await asyncio.gather(*map(send, prepared))

    prepared = [frames(sender) for sender in range(SENDERS)]
    started = time.perf_counter()
    asyncio.run(everyone())
    return total / (time.perf_counter() - started)


def throughput() -> Iterator[Result]:
    with servers.scratch() as folder:
        with servers.baseline(folder, "textbook") as server:
            slow, slow_batched = rate(server, 2_000, 1), rate(server, 2_000, 100)
        with servers.baseline(folder, "echo") as server:
            echo = rate(server, 40_000, 1)
        with servers.product(folder) as server:
            single, batched = rate(server, 40_000, 1), rate(server, 120_000, 100)
            priced = rate(server, 60_000, 100, "request")
    yield Result("Readings a second, one a frame, against the textbook", single, slow, least=20)
    yield Result("The same, against a bare Daphne echo", single, echo)
    yield Result("Readings, 100 a frame, against the textbook", batched, slow_batched, least=70)
    yield Result("Priced requests, 100 a frame, against readings", priced, batched, least=0.5)


def _memory_after_churn(server: Running) -> float:
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        rate(server, 10 * SESSIONS, 10)
    return server.memory_mib()


def memory() -> Iterator[Result]:
    with servers.scratch() as folder, servers.product(folder) as server:
        cookie = {"Cookie": f"ullage_session={server.signed_in().cookies['ullage_session']}"}
        rate(server, 20_000, 100)
        early = server.memory_mib()
        rate(server, 180_000, 100)
        late = server.memory_mib()
        yield Result("MiB after 200,000 events, against 20,000", late, early, most=1.2)

        unwatched = _memory_after_churn(server)
        narrow = socket.create_connection(("127.0.0.1", server.port))
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        # With its queue of one full, the client stops reading from the socket.
        with connect_and_wait(
            server.socket_url("/ws/board"),
            sock=narrow,
            origin=Origin(server.url),
            additional_headers=cookie,
            max_queue=1,
            close_timeout=0,
            ping_interval=None,
        ):
            stalled = _memory_after_churn(server)
        yield Result(
            "MiB after 30 s of a viewer that does not read, against 30 s of none",
            stalled,
            unwatched,
            most=1.2,
        )
