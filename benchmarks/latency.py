"""A round trip through the tap."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks import servers
from benchmarks.results import Result

TRIPS = 3_000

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
