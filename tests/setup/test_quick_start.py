"""The commands that an agent waits for at each step, as `ullage setup` writes them."""

import socket
import sys
import tomllib
from pathlib import Path

import pytest
from platformdirs.macos import MacOS
from platformdirs.unix import Unix

from benchmarks import made_up
from tests.support import ULLAGE
from ullage.client import health
from ullage.client.folder import data_folder

SLOW_TO_LOAD = {
    *("click", "django", "httpx", "pydantic", "rich", "websockets", "filelock", "platformdirs"),
    *("psutil", "asyncio", "dataclasses", "decimal", "http", "socket", "ssl", "tempfile"),
}
ROOT = Path(__file__).parents[2]


@pytest.fixture(params=["full", "sender"])
def connected(request, laptop, monkeypatch):
    """With a watcher's lock, and a server that only listens."""
    if request.param == "sender":
        project = tomllib.loads((ROOT / "sender" / "pyproject.toml").read_text())["project"]
        module, function = project["scripts"]["ullage"].split(":")
        program = laptop.bin / "ullage"
        program.write_text(f"#!{sys.executable}\nfrom {module} import {function}\n{function}()\n")
        program.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(program) if request.param == "sender" else ULLAGE])
    laptop.setup("--no-service", "--guard", "--exclude", "hobby", "--account", "work")
    monkeypatch.setenv("ULLAGE_HOME", str(laptop.data))
    with health.watcher_running(), socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def loaded_by(laptop, server, line, given, method):
    done = laptop.shell(
        line.partition(" >/dev/null")[0].partition(" 2>/dev/null")[0],
        given,
        PYTHONPROFILEIMPORTTIME="1",
        ULLAGE_URL=f"http://127.0.0.1:{server.getsockname()[1]}",
        ULLAGE_TOKEN="t",
        ANTHROPIC_BASE_URL="https://gateway.invalid",
    )
    with server.accept()[0] as call:
        assert call.recv(len(method)) == method
    assert (done.returncode, "ullage:" in done.stdout) == (0, False)
    return {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}


def test_the_status_line_reports_and_loads_nothing_slow(laptop, connected):
    loaded = loaded_by(laptop, connected, laptop.status_line, made_up.status_input(), b"POST")
    assert ("subprocess" in loaded, loaded & SLOW_TO_LOAD) == (True, set())


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_hook_reports_and_loads_nothing_slow(laptop, connected, agent):
    (line,) = laptop.hooks(getattr(laptop, agent))["PostToolUse"]
    loaded = loaded_by(laptop, connected, line, made_up.hook_input("PostToolUse"), b"POST")
    assert ("subprocess" in loaded, loaded & SLOW_TO_LOAD) == (True, set())


def test_the_guard_loads_only_what_asking_takes(laptop, connected):
    (line,) = (one for one in laptop.hooks(laptop.claude)["PreToolUse"] if " guard " in one)
    loaded = loaded_by(laptop, connected, line, made_up.hook_input("PreToolUse"), b"GET")
    assert {"http"} <= loaded & SLOW_TO_LOAD <= {"dataclasses", "http", "socket", "ssl", "tempfile"}


@pytest.mark.parametrize(("platform", "folders"), [("linux", Unix), ("darwin", MacOS)])
def test_the_data_folder_is_where_platformdirs_puts_it(tmp_path, monkeypatch, platform, folders):
    monkeypatch.setenv("HOME", f"{tmp_path}/")
    monkeypatch.delenv("ULLAGE_HOME", raising=False)
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    expected = folders("ullage").user_data_path
    monkeypatch.setattr(sys, "platform", platform)
    assert data_folder() == expected
