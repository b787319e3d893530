"""From an update being sent to a viewer seeing it, and a round trip through the tap."""

import asyncio
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from websockets.asyncio.client import connect
from websockets.typing import Origin

from benchmarks import servers
from benchmarks.results import Result
from benchmarks.servers import Running

SECONDS = 20
TRIPS = 3_000
_SHOWN = re.compile(r'aria-valuenow="(\d+)"')

BARE_RELAY = """
import os, subprocess, threading
agent = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
def relay(source, target):
    while chunk := os.read(source, 65536):
        os.write(target, chunk)
    os.close(target)
threading.Thread(target=relay, args=(0, os.dup(agent.stdin.fileno())), daemon=True).start()
agent.stdin.close()
relay(agent.stdout.fileno(), 1)
"""


async def _p99_ms(server: Running, cookie: str, sessions: int, viewers: int) -> float:
    """Each reading has a `used` of its own, by which the board's viewers recognise it."""
    sent: dict[str, float] = {}
    delays: list[float] = []

    async def view() -> None:
        url = server.socket_url("/ws/board")
        seen: set[str] = set()
        headers = {"Cookie": f"ullage_session={cookie}"}
        async with connect(
            url, origin=Origin(server.url), additional_headers=headers, proxy=None
        ) as link:
            async for message in link:
                now, text = time.perf_counter(), str(message)
                if text.startswith("<!-- heartbeat"):
                    await link.send(text.split()[2])
                for used in set(_SHOWN.findall(text)) - seen:
                    seen.add(used)
                    if used in sent:
                        delays.append(now - sent[used])

    async def report() -> None:
        luck, url = random.Random(0), server.socket_url("/ws/ingest")
        plan = sorted((s + luck.random(), n) for n in range(sessions) for s in range(SECONDS))
        async with connect(
            url, additional_headers=server.headers, proxy=None, max_queue=None
        ) as link:
            opens = [{"type": "open", "session": f"s{n}", "limit": 10**6} for n in range(sessions)]
            await link.send(json.dumps({"seq": 0, "events": opens}))
            await asyncio.sleep(2)
            started = time.perf_counter()
            for seq, (due, n) in enumerate(plan, 1):
                await asyncio.sleep(started + due - time.perf_counter())
                sent[str(seq)] = time.perf_counter()
                event = {"type": "usage_update", "session": f"s{n}", "used": seq}
                await link.send(json.dumps({"seq": seq, "events": [event]}))
            await asyncio.sleep(1)

    watching = asyncio.gather(*(view() for _ in range(viewers)))
    await report()
    watching.cancel()
    with suppress(asyncio.CancelledError):
        await watching
    return statistics.quantiles(delays, n=100)[98] * 1000


def push() -> Iterator[Result]:
    figures = []
    for sessions, viewers in ((1000, 50), (10, 1)):
        with servers.scratch() as folder, servers.product(folder) as server:
            cookie = server.signed_in().cookies["ullage_session"]
            figures.append(asyncio.run(_p99_ms(server, cookie, sessions, viewers)))
    measure = "Update to viewer, p99 ms: 1,000 sessions and 50 viewers, against 10 and 1"
    yield Result(measure, figures[0], figures[1], most=3)


def _round_trip_us(command: list[str], env: dict[str, str]) -> float:
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "a" * 80}}
    message = {"method": "session/update", "params": {"sessionId": "s", "update": chunk}}
    line, trips = json.dumps(message).encode() + b"\n", []
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        assert relay.stdin
        assert relay.stdout
        for _ in range(TRIPS):
            started = time.perf_counter()
            relay.stdin.write(line)
            relay.stdin.flush()
            relay.stdout.readline()
            trips.append(time.perf_counter() - started)
        relay.stdin.close()
    return statistics.median(trips) * 1e6


def tap() -> Iterator[Result]:
    commands = [str(servers.BIN / "ullage"), "tap", "--", "cat"], [sys.executable, "-c", BARE_RELAY]
    with servers.scratch() as folder, servers.product(folder):
        env = servers.environment(folder)
        rounds = [[_round_trip_us(command, env) for command in commands] for _ in range(5)]
    ours, bare = (statistics.median(column) for column in zip(*rounds, strict=True))
    yield Result("Round trip through the tap, µs, against a bare Python relay", ours, bare, most=2)
