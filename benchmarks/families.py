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


def _cost_so_far(name: str, cents: int) -> workdays.Event:
    cost = {"amount": cents / 100, "currency": "USD"}
    return {"type": "usage_update", "session": name, "used": 30_000, "cost": cost}


def _new_subagents(api: httpx.Client) -> Result:
    """Each parent is in a turn and reports its cost, as Claude Code's status line does."""
    sizes = {"large": SUBAGENTS, "small": SUBAGENTS // 10}
    for name, size in sizes.items():
        _ms_to_send(api, _session(name, 600))
        for first in range(0, size, 20):
            children = (_session(f"{name}-{first + n}", parent=name) for n in range(20))
            turn = [{"type": "state", "session": name, "state": s} for s in ("idle", "working")]
            work = [event for child in children for event in child]
            _ms_to_send(api, [*work, _cost_so_far(name, first + 1), *turn])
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
