import os
import plistlib
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import ULLAGE, program
from ullage.client import health
from ullage.setup import service


@contextmanager
def a_watcher(laptop):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ULLAGE_HOME", str(laptop.data))
        with health.watcher_running():
            yield


def test_systemd_starts_the_watcher_once_and_undoing_stops_it(laptop):
    laptop.setup()
    assert f"ExecStart={ULLAGE} watch\n" in laptop.unit.read_text()
    assert "FAIL  The watcher is not running. `journalctl" in laptop.run("doctor").output
    with a_watcher(laptop):
        assert "nothing to change" in laptop.setup()
        assert "ok    A watcher is running" in laptop.run("doctor").output
    laptop.setup("--undo")
    assert not laptop.unit.exists()
    assert laptop.service_calls == [
        "--user daemon-reload",
        "--user enable ullage-watch.service",
        "--user restart ullage-watch.service",
        "--user disable --now ullage-watch.service",
        "--user daemon-reload",
    ]
    assert "watcher stopped" not in laptop.run("statusline", input="{}").output


def test_systemd_itself_reads_awkward_paths_as_they_are_meant(laptop, monkeypatch):
    (link := laptop.home / "ullage").symlink_to(ULLAGE)
    monkeypatch.setattr(sys, "argv", [str(link)])
    laptop.setup()
    (copy := laptop.bin / laptop.unit.name).write_text(laptop.unit.read_text())
    # This only parses the file.
    command = [program("systemd-analyze"), "verify", "--man=no", str(copy)]
    env = laptop.env | {"SYSTEMD_LOG_LEVEL": "debug"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    assert f"Environment: ULLAGE_HOME={laptop.data}\n" in result.stdout
    # It shows the words as a shell would quote them, and turns $$ into $ only as it starts.
    path = str(link).replace('"', '\\"').replace("$", "\\$\\$")
    assert f'Command Line: /usr/bin/env "{path}" watch\n' in result.stdout


def test_launchd_gets_the_same_watcher(laptop, monkeypatch):
    monkeypatch.setattr(service, "for_this_system", service.Launchd)
    before = laptop.everything()
    laptop.setup(CODEX_HOME="~/a&b", https_proxy="http://127.0.0.1:1", ANTHROPIC_API_KEY="secret")
    path = laptop.home / "Library" / "LaunchAgents" / "ullage.watch.plist"
    job = plistlib.loads(path.read_bytes())
    assert (job["ProgramArguments"], job["KeepAlive"]) == ([ULLAGE, "watch"], True)
    assert job["EnvironmentVariables"] == {
        "ULLAGE_HOME": str(laptop.data),
        "CODEX_HOME": str(laptop.home / "a&b"),
        "HTTPS_PROXY": "http://127.0.0.1:1",
    }
    laptop.setup("--undo")
    assert laptop.service_calls == [f"unload {path}", f"load -w {path}", f"unload {path}"]
    assert laptop.everything() == before


def test_a_second_claude_code_folder_is_watched_beside_the_first(laptop):
    (work := laptop.home / ".claude-work").mkdir()
    laptop.setup()
    laptop.setup(CLAUDE_CONFIG_DIR=str(work))
    unit = laptop.unit.read_text()
    assert "/.claude," in unit
    assert '/.claude-work"' in unit
    laptop.setup()
    assert laptop.unit.read_text() == unit


def test_no_service_is_installed_where_it_is_unwanted_or_a_watcher_runs(laptop):
    assert "keep this running" in laptop.setup("--no-service")
    with a_watcher(laptop):
        assert "no service is needed" in laptop.setup()
    assert (laptop.unit.exists(), laptop.service_calls) == (False, [])


def test_a_watcher_that_is_no_longer_wanted_can_be_forgotten(laptop):
    with a_watcher(laptop):
        assert "stays on the board" in laptop.setup("--exclude", "secret")
    assert "has stopped" in laptop.run("doctor").output
    assert "ullage: watcher stopped" in laptop.run("statusline", input="{}").output
    laptop.setup("--no-service")
    assert "watcher stopped" not in laptop.run("statusline", input="{}").output


def test_without_a_working_service_manager_the_hooks_stay_and_the_way_by_hand_is_shown(laptop):
    laptop.install("systemctl", "echo Failed to connect to bus >&2; exit 1")
    said = laptop.setup()
    assert "(systemctl: Failed to connect to bus)" in said
    assert f"keep this running: {ULLAGE} watch" in said
    assert (laptop.unit.exists(), laptop.claude.exists()) == (False, True)
    (laptop.bin / "systemctl").unlink()
    assert "no service manager" in laptop.setup()


def test_a_unit_of_the_users_own_is_neither_replaced_nor_removed(laptop):
    laptop.unit.parent.mkdir(parents=True)
    laptop.unit.write_text("[Service]\n")
    assert "is your own" in laptop.setup()
    laptop.setup("--undo")
    assert (laptop.unit.read_text(), laptop.service_calls) == ("[Service]\n", [])


def test_nothing_starts_if_the_exclusions_cannot_be_saved(laptop, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "replace", refuse)
    result = laptop.run("setup", "--yes", "--exclude", "secret")
    assert (result.exit_code, result.stderr.count("Not done")) == (1, 1)
    assert (laptop.claude.exists(), laptop.service_calls) == (False, [])
