"""A session with very many subagents, and a long chain of forks."""

import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import median

import httpx

from benchmarks import servers, workdays
from benchmarks.reports import ms_to_get
from benchmarks.results import Result

SUBAGENTS, DEPTH = 2_000, 199
SUBAGENTS_A_TURN = 20
ROUNDS = 31
_LABELS = {"agent": workdays.CLAUDE.name, "model": workdays.CLAUDE.models[0]}


def _session(name: str, minutes_ago: float = 0, **links: str) -> list[workdays.Event]:
    start = datetime.now(UTC) - timedelta(minutes=minutes_ago, seconds=2)
    return list(workdays.session(random.Random(name), name, start, 0.1, 5, **_LABELS, **links))


def _ms_to_send(api: httpx.Client, events: list[workdays.Event]) -> float:
    started = time.perf_counter()
    if (
        api.post("/api/v1/events", json={"events": events})
        .raise_for_status()
        .json()
        .get("rejected")
    ):
        raise RuntimeError("an event was rejected")
    return (time.perf_counter() - started) * 1000


def _turn(parent: str, number: int, minutes_ago: float) -> list[workdays.Event]:
    """It hands work to its subagents, and ends with the cost so far, as from a status line."""
    began = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    own = {"session": parent, "at": (began + timedelta(minutes=2)).isoformat()}
    names = (f"{parent}-{number}-{n}" for n in range(SUBAGENTS_A_TURN))
    cost = {"amount": 10 * (number + 1), "currency": "USD"}
    return [
        {"type": "state", "state": "working", "session": parent, "at": began.isoformat()},
        *(event for name in names for event in _session(name, minutes_ago - 1, parent=parent)),
        {"type": "usage_update", "used": 30_000, "cost": cost, **own},
        {"type": "state", "state": "idle", **own},
    ]


def _new_subagents(api: httpx.Client) -> Result:
    sizes = {"large": SUBAGENTS, "small": SUBAGENTS // 10}
    for name, size in sizes.items():
        turns = size // SUBAGENTS_A_TURN
        _ms_to_send(api, _session(name, 3 * turns + 5))
        for number in range(turns):
            _ms_to_send(api, _turn(name, number, 3 * (turns - number)))
        _ms_to_send(api, [{"type": "state", "state": "working", "session": name}])
    rounds = [
        [_ms_to_send(api, _session(f"{name}-new-{n}", parent=name)) for name in sizes]
        for n in range(ROUNDS)
    ]
    ours, baseline = map(median, zip(*rounds, strict=True))
    return Result(
        f"A new subagent under {SUBAGENTS:,}, ms, against a tenth", ours, baseline, most=1.5
    )


def _deep_fork(api: httpx.Client, browser: httpx.Client) -> Result:
    paths = []
    for depth in (DEPTH, DEPTH // 10):
        _ms_to_send(api, _session(f"{depth}-0", DEPTH))
        for n in range(1, depth + 1):
            origin = f"{depth}-{n - 1}"
            links = {"forked_from": origin, "forked_after": f"{origin}-4"}
            _ms_to_send(api, _session(f"{depth}-{n}", DEPTH - n, **links))
        found = api.get("/api/v1/sessions", params={"session": f"{depth}-{depth}"}).json()
        paths.append(f"/sessions/{found['items'][0]['id']}/")
    rounds = [[ms_to_get(browser, path) for path in paths] for _ in range(ROUNDS)]
    ours, baseline = map(median, zip(*rounds, strict=True))
    return Result(f"A fork's page at depth {DEPTH}, ms, against a tenth", ours, baseline)


def large() -> Iterator[Result]:
    with (
        servers.scratch() as folder,
        servers.product(folder) as server,
        httpx.Client(base_url=server.url, headers=server.headers, trust_env=False) as api,
    ):
        yield _new_subagents(api)
        yield _deep_fork(api, server.signed_in())
