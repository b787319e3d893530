"""PostgreSQL against SQLite, and a burst of requests on each."""

import asyncio
import json
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import aiohttp
from websockets.asyncio.client import connect

from benchmarks import servers, services
from benchmarks.results import Result
from benchmarks.servers import Running

SENDERS, SESSIONS_EACH = 20, 10
PER_FRAME, FRAMES_IN_FLIGHT = 100, 2
READINGS, ROUNDS = 20_000, 5
BURST = 300

_MAKE_TEAM = f"""
from django.contrib.auth.models import User
from sessions_app.models import Token
for n in range({SENDERS}):
    print(Token(user=User.objects.create_user(f"person-{{n}}"), name="bench").issue())
"""

Headers = dict[str, str]


def _team(server: Running) -> list[Headers]:
    command = [str(servers.BIN / "ullage"), "manage", "shell", "-v0", "-c", _MAKE_TEAM]
    env = servers.environment(server.folder) | server.settings
    tokens = subprocess.check_output(command, env=env, text=True).split()
    return [{"Authorization": f"Bearer {token}"} for token in tokens]


def _frame(sender: int, first: int, size: int) -> str:
    events = [
        {"type": "usage_update", "session": f"s{sender}-{n % SESSIONS_EACH}", "used": 1000 + n}
        | {"size": 200_000}
        for n in range(first, first + size)
    ]
    return json.dumps({"seq": first, "events": events})


def _rate(server: Running, senders: Sequence[Headers], total: int) -> float:
    """From the first frame to the last acknowledgement. Frames are encoded beforehand."""

    async def send(headers: Headers, frames: list[str]) -> None:
        url = server.socket_url("/ws/ingest")
        async with connect(url, additional_headers=headers, proxy=None, ping_interval=None) as link:
            for n in range(len(frames) + FRAMES_IN_FLIGHT):
                if n >= FRAMES_IN_FLIGHT and list(reply := json.loads(await link.recv())) != [
                    "ack"
                ]:
                    raise RuntimeError(f"the server answered {reply}")
                if n < len(frames):
                    await link.send(frames[n])

    async def everyone() -> None:
        await asyncio.gather(*map(send, senders, prepared))

    starts = range(0, total // SENDERS, PER_FRAME)
    prepared = [[_frame(sender, n, PER_FRAME) for n in starts] for sender in range(SENDERS)]
    started = time.perf_counter()
    asyncio.run(everyone())
    return total / (time.perf_counter() - started)


async def _accepted(server: Running, senders: Sequence[Headers]) -> int:
    async def post(n: int) -> bool:
        url, sender = f"{server.url}/api/v1/events", n % SENDERS
        async with client.post(url, data=_frame(sender, n, 1), headers=senders[sender]) as reply:
            return reply.status == 200

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        return sum(await asyncio.gather(*map(post, range(BURST))))


def against_sqlite() -> Iterator[Result]:
    if not services.are_installed():
        yield Result("PostgreSQL with two workers, against SQLite", 0, 0)
        return
    with ExitStack() as stack:
        sqlite = stack.enter_context(servers.product(stack.enter_context(servers.scratch())))
        cluster = stack.enter_context(servers.cluster(stack.enter_context(servers.scratch()), 2))
        both = (cluster, sqlite)
        teams = [_team(server) for server in both]
        alone = [[server.headers] * SENDERS for server in both]
        for who, senders, least in (("20 users", teams, 0.8), ("one user", alone, None)):
            rounds = [
                [_rate(server, own, total) for server, own in zip(both, senders, strict=True)]
                for total in (READINGS // 10, *[READINGS] * ROUNDS)
            ]
            ours, baseline = map(statistics.median, zip(*rounds[1:], strict=True))
            measure = f"Readings a second from {who}: PostgreSQL with two workers, against SQLite"
            yield Result(measure, ours, baseline, least=least)
        for name, server, team in zip(("PostgreSQL", "SQLite"), both, teams, strict=True):
            accepted = asyncio.run(_accepted(server, team))
            measure = f"Simultaneous POSTs accepted on {name}, against those sent"
            yield Result(measure, accepted, BURST, least=1)
