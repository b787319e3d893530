"""Pages and the usage report at 100,000 sessions and 5 million events, against a tenth of that."""

import json
import random
import shutil
import sqlite3
import statistics
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from benchmarks import servers
from benchmarks.results import Result

SESSIONS, EVENTS_EACH, DAYS = 10_000, 50, 90
COPIES = 9
MODELS = ("claude-sonnet-4-5", "claude-haiku-4-5", "gpt-5")
PAGES = {
    "Board": "/",
    "Session page": "/sessions/5000/",
    "Usage report by day": "/api/v1/usage",
}


def _history(n: int, luck: random.Random) -> Iterator[dict[str, object]]:
    start = datetime.now(UTC) - timedelta(days=DAYS * n / SESSIONS, hours=1)
    labels = {"agent": "goose", "model": luck.choice(MODELS), "project": f"p{luck.randrange(5)}"}
    for step in range(EVENTS_EACH):
        common = {"session": f"s{n}", "at": (start + timedelta(seconds=20 * step)).isoformat()}
        if step == 0:
            yield {"type": "open", **common, **labels}
        elif step % 5 == 0:
            yield {
                "type": "request",
                **common,
                "request": f"r{n}-{step}",
                "input": 900 * step,
                "output": 99,
            }
        else:
            yield {"type": "usage_update", **common, "used": 900 * step, "size": 200_000}


def _fill(folder: Path) -> None:
    luck = random.Random(0)
    with servers.product(folder) as server, httpx.Client(trust_env=False, timeout=60) as client:
        for start in range(0, SESSIONS, 20):
            events = [event for n in range(start, start + 20) for event in _history(n, luck)]
            body = json.dumps({"events": events})
            url = f"{server.url}/api/v1/events"
            client.post(url, content=body, headers=server.headers).raise_for_status()


def multiply(database: Path, tables: Collection[str] = ("session", "event", "request")) -> None:
    """Copies every session, with its events and requests, as if each had happened ten times."""
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("PRAGMA synchronous=OFF")
        db.execute("PRAGMA cache_size=-2000000")
        changes = {
            "session": {"id": "id + :shift", "name": "name || '/' || :shift"},
            "event": {"id": "NULL", "session_id": "session_id + :shift"},
            "request": {
                "id": "NULL",
                "session_id": "session_id + :shift",
                "key": "key || '/' || :shift",
            },
        }
        for table in tables:
            name, changed = f"sessions_app_{table}", changes[table]
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({name})")]
            values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
            (last,) = db.execute(f"SELECT max(id) FROM {name}").fetchone()
            for copy in range(1, COPIES + 1):
                insert = f"INSERT INTO {name} SELECT {values} FROM {name} WHERE id <= {last}"
                db.execute(insert, {"shift": copy * SESSIONS})
        summed = ("requests", "input", "output", "cache_read", "coarse", "fine")
        tenfold = ", ".join(f"{column} = {column} * {COPIES + 1}" for column in summed)
        db.execute(f"UPDATE sessions_app_tally SET {tenfold}")


def _ms(client: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def pages() -> Iterator[Result]:
    with servers.scratch() as small, servers.scratch() as large:
        _fill(small)
        shutil.copytree(small / "ullage", large / "ullage")
        multiply(large / "ullage" / "ullage.sqlite3")
        with servers.product(large) as full, servers.product(small) as tenth:
            clients = full.signed_in(), tenth.signed_in()
            for name, path in PAGES.items():
                rounds = [[_ms(client, path) for client in clients] for _ in range(31)]
                ours, baseline = (statistics.median(ms) for ms in zip(*rounds, strict=True))
                yield Result(f"{name}, ms, against a tenth of the data", ours, baseline, most=1.5)
