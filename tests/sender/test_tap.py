import json
import random
import signal
import subprocess
import sys

import pytest

from tests.support import ULLAGE
from tests.support.recordings import replaying
from tests.support.server import Server


@pytest.fixture
def no_server(tmp_path):
    return Server(tmp_path).env


def tap(env, *command, options=()):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([ULLAGE, "tap", *options, "--", *command], env=env, **pipes)


def python(code):
    return sys.executable, "-c", code


def test_an_agents_sessions_are_reported_and_closed_when_it_exits(server, api):
    with replaying("gemini-basic", server.env, "--provider", "google") as pauses:
        assert list(pauses)

    (session,) = api.get("/sessions")["items"]
    assert (session["provider"], session["model"]) == ("google", "gemini-2.5-flash-lite")
    assert (session["used"], session["limit"]["tokens"]) == (15_400, 1_048_576)
    assert (session["state"], session["project"]) == ("closed", "project")


def test_any_bytes_pass_unchanged_with_no_server(no_server):
    payload = random.Random(0).randbytes(300_000) + b'\r\n{"big":"' + b"x" * 9_000_000 + b'"}\nend'
    process = tap(no_server, "cat")
    assert process.communicate(payload) == (payload, b"")
    assert process.returncode == 0


def test_a_reading_on_a_huge_line_is_still_seen(server, api):
    update = {"sessionUpdate": "usage_update", "used": 5, "size": 9, "pad": "x" * 6_000_000}
    message = {"method": "session/update", "params": {"sessionId": "s", "update": update}}
    tap(server.env, "cat").communicate(json.dumps(message).encode() + b"\n")
    assert api.session()["used"] == 5


def test_stderr_and_the_exit_status_pass_through(no_server):
    process = tap(no_server, "sh", "-c", "echo oops >&2; exit 7")
    assert (process.communicate(), process.returncode) == ((b"", b"oops\n"), 7)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_reaches_the_agent(no_server, number):
    process = tap(
        no_server,
        *python(
            f"import signal, sys; signal.signal({int(number)}, lambda *_: sys.exit(42));"
            "print(flush=True); sys.stdin.read()"
        ),
    )
    process.stdout.readline()
    process.send_signal(number)
    assert process.wait(20) == 42
    process.communicate()


@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_the_tap_dies_of_the_signal_that_killed_the_agent(no_server, name):
    process = tap(no_server, "sh", "-c", f"kill -{name} $$")
    process.communicate()
    assert process.returncode == -signal.Signals[f"SIG{name}"]


def test_a_child_left_behind_does_not_keep_the_tap_alive(no_server):
    process = tap(no_server, "sh", "-c", "exec 3<&0; cat <&3 & echo done")
    assert process.wait(20) == 0
    assert process.communicate()[0] == b"done\n"


def test_a_missing_agent_is_named(no_server):
    process = tap(no_server, "no-such-agent")
    assert b"cannot run no-such-agent" in process.communicate()[1]
    assert process.returncode == 127


def test_the_tap_imports_no_django(no_server):
    imports = tap({**no_server, "PYTHONPROFILEIMPORTTIME": "1"}, "true").communicate()[1]
    assert b"ullage.commands.stdio_tap" in imports
    assert b"django" not in imports
