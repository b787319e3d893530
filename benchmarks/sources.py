"""OTLP beside Arize Phoenix, and a first import beside ccusage, where those are on the PATH."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import httpx

from benchmarks import made_up, servers
from benchmarks.results import Result
from benchmarks.servers import Running


def _spans_a_second(server: Running, spans: int, stored: Callable[[], int]) -> float:
    """Until the last is in the database, since Phoenix answers before it stores."""
    bodies, headers = (
        made_up.exports(spans),
        {**server.headers, "Content-Type": "application/x-protobuf"},
    )
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=120) as client:

        def send(some: list[bytes], total: int) -> None:
            deadline = time.monotonic() + 600
            for body in some:
                client.post("/v1/traces", content=body).raise_for_status()
            while stored() < total:
                if time.monotonic() > deadline:
                    raise RuntimeError(f"only {stored()} of {total} spans were stored")
                time.sleep(0.1)

        send(bodies[:1], first := spans // len(bodies))  # Untimed, so that neither is cold.
        return (spans - first) / _timed(lambda: send(bodies[1:], spans))


def _rows(database: Path, table: str) -> int:
    with closing(sqlite3.connect(database, timeout=30)) as db:
        return int(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def otlp() -> Iterator[Result]:
    spans, their_rate, their_memory = 10_500, 0.0, 0.0
    if program := shutil.which("phoenix"):
        with servers.scratch() as folder, servers.phoenix(folder, program) as server:
            time.sleep(5)
            their_memory = server.memory_mib()
            their_rate = _spans_a_second(
                server, spans, lambda: _rows(folder / "phoenix.db", "spans")
            )
    with servers.scratch() as folder, servers.product(folder) as server:
        time.sleep(5)
        memory, database = server.memory_mib(), folder / "ullage" / "ullage.sqlite3"
        rate = _spans_a_second(server, spans, lambda: _rows(database, "sessions_app_request"))
    yield Result("OTLP spans stored a second, against Phoenix", rate, their_rate, least=100)
    yield Result("Idle MiB, against Phoenix", memory, their_memory, most=0.5)


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _import(folder: Path, transcripts: Path, tokens: int) -> tuple[float, float, float]:
    """Its seconds, the importer's peak MiB, and the seconds that a report then takes."""
    with servers.product(folder) as server:
        command, started = (
            [str(servers.BIN / "ullage"), "import", str(transcripts)],
            time.perf_counter(),
        )
        process = subprocess.Popen(
            command, env=servers.environment(folder), stdout=subprocess.DEVNULL
        )
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, servers.memory_mib(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        with httpx.Client(base_url=server.url, headers=server.headers, trust_env=False) as client:
            total = client.get("/api/v1/usage").json()["total"]
            if total["input"] + total["output"] != tokens:
                raise RuntimeError(f"the import gave {total}, and the files hold {tokens}")
            report = median(_timed(lambda: client.get("/api/v1/usage")) for _ in range(5))
    return seconds, peak, report


def _ccusage_seconds(folder: Path, transcripts: Path, tokens: int) -> float:
    if not (program := shutil.which("ccusage")):
        return 0

    def report() -> None:
        settings = {**servers.environment(folder), "CLAUDE_CONFIG_DIR": str(transcripts)}
        command = [program, "claude", "daily", "--json", "--offline"]
        if (
            json.loads(subprocess.check_output(command, env=settings))["totals"]["totalTokens"]
            != tokens
        ):
            raise RuntimeError("ccusage did not read every request")

    return median(_timed(report) for _ in range(5))


def transcripts() -> Iterator[Result]:
    with servers.scratch() as folder:
        few = _import(folder, folder / "claude", made_up.write_transcripts(folder / "claude", 30))
    with servers.scratch() as folder:
        tokens = made_up.write_transcripts(files := folder / "claude", 300)
        size = sum(path.stat().st_size for path in files.rglob("*.jsonl")) / 1e6
        os.sync()
        rounds = []
        for _ in range(3):
            with servers.scratch() as home:
                rounds.append(
                    (_ccusage_seconds(home, files, tokens), *_import(home, files, tokens))
                )
        theirs, seconds, peak, report = map(median, zip(*rounds, strict=True))
    yield Result(
        f"Seconds to import {size:.0f} MB, against one ccusage report", seconds, theirs, most=4
    )
    yield Result("The importer's peak MiB on 300 files, against 30", peak, few[1], most=1.2)
    yield Result(
        "Usage reports a second, against ccusage", 1 / report, theirs and 1 / theirs, least=5
    )
