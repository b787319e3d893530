"""What a machine knows of its own reporting, for the status line and `doctor`."""

import subprocess
import sys

import pytest

from sessions_app.models import Token, Watcher
from tests.support import eventually
from ullage.client import health
from ullage.client.connection import Connection
from ullage.client.home import Address, configured_server

WATCHER = """
from ullage.client import health
with health.watcher_running():
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("ULLAGE_HOME", str(tmp_path / "machine"))
    monkeypatch.setenv("ULLAGE_SOURCE", "laptop")


@pytest.fixture
def joined(server, api, monkeypatch):
    monkeypatch.setenv("ULLAGE_URL", server.url)
    monkeypatch.setenv("ULLAGE_TOKEN", api.token)


def test_a_machine_that_never_had_a_watcher_has_no_trouble():
    assert (health.is_running(), health.trouble()) == (False, None)


def test_a_watcher_that_is_killed_has_stopped_until_it_is_forgotten():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WATCHER], **pipes) as watcher:
        watcher.stdout.readline()
        assert (health.is_running(), health.trouble()) == (True, None)
        watcher.kill()
    assert (health.is_running(), health.trouble()) == (False, "watcher stopped")
    health.forget_watcher()
    assert health.trouble() is None


def test_either_of_two_watchers_is_enough():
    first = health.watcher_running()
    first.__enter__()
    with health.watcher_running():
        first.__exit__(None, None, None)
        assert health.is_running()
    assert not health.is_running()


def test_a_refusal_lasts_until_the_token_is_accepted(joined):
    for status, trouble in [(401, "token refused"), (503, "token refused"), (200, None)]:
        health.note_answer(status)
        assert health.trouble() == trouble


def test_only_this_machines_own_token_is_its_trouble(joined, server, api_for, admin, monkeypatch):
    with pytest.raises(PermissionError):
        Connection(Address(server.url, "another program's"))
    assert health.trouble() is None
    Token.objects.all().revoke()
    with pytest.raises(PermissionError):
        Connection(configured_server())
    assert health.trouble() == "token refused"
    monkeypatch.setenv("ULLAGE_TOKEN", api_for(admin).token)
    assert health.trouble() is None


def test_forgetting_a_watcher_tells_the_server(joined):
    with health.watcher_running():
        Connection(configured_server(), watching="laptop").close()
    eventually(Watcher.objects.exists)
    health.forget_watcher()
    assert not Watcher.objects.exists()
