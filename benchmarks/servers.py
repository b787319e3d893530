"""Starting the product, or a baseline, in a scratch folder."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from benchmarks import services

BIN = Path(sys.executable).parent


@dataclass
class Running:
    folder: Path
    port: int
    pid: int
    headers: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    """What a command needs beside `environment` to reach this server's database."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def socket_url(self, path: str) -> str:
        return f"ws://127.0.0.1:{self.port}{path}"

    def signed_in(self) -> httpx.Client:
        client = httpx.Client(base_url=self.url, trust_env=False, timeout=120)
        client.get(ullage(self.folder, "login-link"))
        return client

    def memory_mib(self) -> float:
        return memory_mib(self.pid)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int) -> float:
    """Zero once the process has ended."""
    return (
        sum(map(int, re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))) / 1024
    )


def environment(folder: Path) -> dict[str, str]:
    home = {"HOME": str(folder), "ULLAGE_HOME": str(folder / "ullage")}
    return {"PATH": os.environ["PATH"], "ULLAGE_RETENTION_DAYS": "0", **home}


def ullage(folder: Path, *arguments: str) -> str:
    command = [str(BIN / "ullage"), *arguments]
    return subprocess.check_output(command, env=environment(folder), text=True).strip()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ullage-bench-") as folder:
        yield Path(folder)


@contextmanager
def product(folder: Path) -> Iterator[Running]:
    token = ullage(folder, "token", "create", "bench", "--scope", "admin")
    with _started(folder, [str(BIN / "ullage"), "serve", "--port"]) as server:
        server.headers = {"Authorization": f"Bearer {token}"}
        yield server


@contextmanager
def cluster(folder: Path, workers: int) -> Iterator[Running]:
    with services.postgres(folder) as database, services.redis(folder) as redis:
        settings = {"ULLAGE_DATABASE_URL": database, "ULLAGE_REDIS_URL": redis}
        program = ["env", *map("=".join, settings.items()), str(BIN / "ullage")]
        create = [*program, "token", "create", "bench", "--scope", "admin"]
        token = subprocess.check_output(create, env=environment(folder), text=True).strip()
        with _started(folder, [*program, "serve", "--workers", str(workers), "--port"]) as server:
            server.headers, server.settings = {"Authorization": f"Bearer {token}"}, settings
            # The port is open before any worker has started.
            httpx.get(f"{server.url}/healthz", trust_env=False, timeout=120)
            yield server


@contextmanager
def baseline(folder: Path, name: str) -> Iterator[Running]:
    command = [str(BIN / "daphne"), "-v0", f"benchmarks.baselines:{name}", "--port"]
    with _started(folder, command) as server:
        yield server


@contextmanager
def phoenix(folder: Path, program: str) -> Iterator[Running]:
    settings = ["PHOENIX_TELEMETRY_ENABLED=false", "PHOENIX_ALLOW_EXTERNAL_RESOURCES=false"]
    command = ["env", *settings, f"PHOENIX_WORKING_DIR={folder}", program, "serve"]
    with _started(
        folder, [*command, "--host", "127.0.0.1", "--port"], subprocess.DEVNULL
    ) as server:
        yield server


@contextmanager
def proxy(folder: Path, upstream: str) -> Iterator[Running]:
    command = [str(BIN / "ullage"), "proxy", "--upstream", upstream, "--port"]
    with _started(folder, command) as server:
        yield server


@contextmanager
def litellm(folder: Path, program: str, upstream: str, key: str) -> Iterator[Running]:
    offline = ["env", "LITELLM_LOCAL_MODEL_COST_MAP=True", "OPENAI_API_KEY=none"]
    offline += [f"LITELLM_MASTER_KEY={key}", program]
    target = ["--model", "openai/m", "--api_base", f"{upstream}/v1", "--host", "127.0.0.1"]
    with _started(folder, [*offline, *target, "--port"], subprocess.DEVNULL) as server:
        yield server


@contextmanager
def _started(folder: Path, command: list[str], stderr: int | None = None) -> Iterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1]
    process = subprocess.Popen(
        [*command, str(port)], env=environment(folder), stdout=subprocess.DEVNULL, stderr=stderr
    )
    try:
        for _ in range(2400):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        time.sleep(1.5)  # Lets the catalog load.
        yield Running(folder, port, process.pid)
    finally:
        process.terminate()
        process.wait(60)
