"""PostgreSQL and Redis with their stock settings, in a scratch folder."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _initdb() -> Path | None:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found) if found else None


def are_installed() -> bool:
    return bool(_initdb() and shutil.which("redis-server"))


@contextmanager
def postgres(folder: Path) -> Iterator[str]:
    """Yields its URL. It waits for the disk at each commit, as SQLite does."""
    programs, data, port = (_initdb() or Path()).resolve().parent, str(folder / "pg"), _free_port()
    # It refuses to run as root, so root gives it a user namespace in which it is not.
    as_user = ["unshare", "--map-user=1000"] if os.geteuid() == 0 else []
    create = [*as_user, f"{programs}/initdb", "-D", data, "-U", "ullage", "-E", "UTF8", "-N"]
    subprocess.run(create, env=_environment(folder), check=True, capture_output=True)
    address = ["-h", "127.0.0.1", "-p", port]
    start = [*as_user, f"{programs}/postgres", "-D", data, "-k", "", *address]
    with _running(folder, start, [f"{programs}/pg_isready", "-U", "ullage", *address]):
        yield f"postgres://ullage@127.0.0.1:{port}/postgres"


@contextmanager
def redis(folder: Path) -> Iterator[str]:
    start = ["redis-server", "--bind", "127.0.0.1", "--port", port := _free_port(), "--save", ""]
    with _running(folder, start, ["redis-cli", "-p", port, "ping"]):
        yield f"redis://127.0.0.1:{port}"


def _environment(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(folder)}


def _free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return str(trial.getsockname()[1])


@contextmanager
def _running(folder: Path, start: list[str], check: list[str]) -> Iterator[None]:
    env, quiet = _environment(folder), subprocess.DEVNULL
    with subprocess.Popen(start, env=env, cwd=folder, stdout=quiet, stderr=quiet) as process:
        try:
            while subprocess.run(check, env=env, capture_output=True).returncode:
                if process.poll() is not None:
                    raise RuntimeError(f"{' '.join(start)} ended with {process.returncode}")
                time.sleep(0.05)
            yield
        finally:
            process.send_signal(signal.SIGINT)
