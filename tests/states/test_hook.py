"""`ullage hook`, as an agent runs it."""

import json
import random
import socket
import subprocess

import pytest

from tests.support import ULLAGE, eventually, free_port
from tests.support.junk import mangled
from tests.support.terminals import lines_of
from tests.support.transcripts import A
from ullage.client.choices import Choices
from ullage.events import parse_event
from ullage.sources.hooks.payloads import events_of

ASKS = {
    "hook_event_name": "PermissionRequest",
    "session_id": A,
    "cwd": "/home/x/shop",
    "tool_name": "Bash",
    "tool_input": {"command": "echo secret"},
}


def run_hook(env, given, *arguments):
    given = given if isinstance(given, bytes) else json.dumps(given).encode()
    command = [ULLAGE, "hook", *arguments]
    done = subprocess.run(command, input=given, env=env, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.fixture
def alone(tmp_path):
    return {"HOME": str(tmp_path)}


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_prompt_shows_with_its_tool_however_large_its_input(server, api, agent):
    run_hook(server.env, ASKS | {"tool_input": {"content": "secret" * 3_000_000}}, agent)
    session = eventually(lambda: api.session(A))
    shown = [session[field] for field in ("state", "reason", "tool", "agent", "project")]
    assert shown == ["waiting", "permission", "Bash", agent, "shop"]
    assert "secret" not in json.dumps([session, api.items("events", A)])


@pytest.mark.parametrize(
    "given",
    [b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"session_id": 1}', ASKS],
    ids=lambda given: repr(given)[:20],
)
def test_it_is_silent_and_succeeds_on_any_input_with_no_server(alone, given):
    run_hook(alone, given, "claude-code")


@pytest.mark.parametrize("arguments", [[], ["unknown"], ["--new-option", "codex"]])
def test_arguments_from_another_version_fail_no_agent(alone, arguments):
    run_hook(alone, ASKS, *arguments)


def test_it_ends_while_the_server_is_down_or_says_nothing(alone):
    ending = ASKS | {"hook_event_name": "Stop"}
    env = alone | {"ULLAGE_URL": f"http://127.0.0.1:{(port := free_port())}", "ULLAGE_TOKEN": "t"}
    run_hook(env, ending, "codex")
    with socket.create_server(("127.0.0.1", port)) as silent:
        silent.settimeout(30)
        run_hook(env, ending, "codex")
        with silent.accept()[0] as unanswered:
            assert unanswered.recv(4) == b"POST"


def test_it_ends_though_its_input_is_never_closed(alone):
    with subprocess.Popen([ULLAGE, "hook", "codex"], stdin=subprocess.PIPE, env=alone) as hook:
        assert hook.wait(30) == 0


def test_nothing_is_sent_of_an_excluded_project(server, api, monkeypatch):
    monkeypatch.setenv("ULLAGE_HOME", str(server.home))
    Choices(exclude=("shop",)).save()
    run_hook(server.env, ASKS | {"hook_event_name": "Stop"}, "claude-code")
    run_hook(server.env, ASKS | {"session_id": "other", "cwd": "/home/x/blog"}, "claude-code")
    eventually(lambda: api.session("other"))
    assert not api.session(A)


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_junk_in_a_payload_makes_no_event_that_the_server_would_refuse(agent):
    luck, made = random.Random(agent), 0
    for payload in [line["payload"] for line in lines_of(agent) if line["source"] == "hook"] * 20:
        events = events_of(agent, mangled(payload, luck, 2), "2026-01-01T00:00:00Z")
        made += len([parse_event(event) for event in events])
    assert made > 500
