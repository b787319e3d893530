"""The watcher's view of Claude Code's `sessions/<pid>.json`."""

import json
import random
import time

import pytest

from tests.support import eventually
from tests.support.junk import mangled
from tests.support.terminals import SAMPLES, a_process, start_of
from tests.support.transcripts import A, B, rows_of
from tests.support.watching import watching
from ullage.client.choices import Choices
from ullage.events import parse_event
from ullage.sources.running.changes import Changes
from ullage.sources.running.sessions import Sessions


@pytest.fixture
def config(tmp_path):
    for name in ("sessions", "projects"):
        (tmp_path / "claude" / name).mkdir(parents=True)
    return tmp_path / "claude"


@pytest.fixture
def process():
    with a_process() as process:
        yield process


@pytest.fixture
def says(config, process):
    started = start_of(process.pid)

    def write(status, session=A, **fields):
        entry = {"pid": process.pid, "procStart": started, "sessionId": session, "cwd": "/x/shop"}
        entry |= {"status": status, "statusUpdatedAt": int(time.time() * 1000), **fields}
        (path := config / "sessions" / f"{process.pid}.json").write_text(json.dumps(entry))
        return path

    return write


@pytest.fixture
def news(config):
    sessions, changes = Sessions([config / "projects"]), Changes({})

    def look(**choices):
        changes.take_in(sessions.survey(), time.time() + 1)
        events = changes.events(Choices(**choices))
        changes.confirm()
        return events

    return look


def signals(events):
    return [event["signal"] for event in events if event["signal"] != "found"]


def becomes(api, state, session=A):
    eventually(lambda: (api.session(session) or {}).get("state") == state)


def test_a_session_is_followed_through_a_clear_and_a_kill(server, api, config, process, says):
    with watching(server, config / "projects"):
        says("waiting", waitingFor="permission prompt")
        becomes(api, "waiting")
        assert api.session(A)["reason"] == "permission"
        says("idle", B)
        becomes(api, "closed")
        becomes(api, "idle", B)
        process.kill()
        becomes(api, "closed", B)


def test_what_happens_while_no_watcher_runs_is_told_by_the_next(server, api, config, says):
    with watching(server, config / "projects"):
        path = says("busy")
        becomes(api, "working")
    becomes(api, "disconnected")
    with watching(server, config / "projects"):
        becomes(api, "working")
    path.unlink()
    with watching(server, config / "projects"):
        becomes(api, "closed")


def test_a_pid_that_another_process_now_has_is_no_session(says, news):
    says("waiting", procStart="1")
    assert (signals(news()), news()) == (["exit"], [])


def test_a_file_caught_half_written_changes_nothing(says, news):
    path = says("busy")
    assert signals(news()) == ["busy"]
    path.write_text(path.read_text()[:20])
    assert news() == []


def test_a_name_is_sent_only_when_asked_for_and_an_excluded_project_never(says, news):
    says("busy", name="Fix the till")
    assert "till" not in json.dumps(news())
    says("waiting", name="Fix the till")
    assert news(titles=True)[-1]["title"] == "Fix the till"
    says("busy").unlink()
    assert news(exclude=("shop",)) == []


def test_junk_in_an_entry_makes_no_event_that_the_server_would_refuse(process, says, news):
    path, luck, made = says("idle"), random.Random(0), 0
    here = {"pid": process.pid, "procStart": start_of(process.pid), "pidDomain": None}
    steps = rows_of(SAMPLES["claude-code"] / "registry.ndjson")
    for entry in [step["payload"] | here for step in steps if step["payload"]] * 10:
        path.write_text(json.dumps(mangled(entry, luck, 2)))
        made += len([parse_event(event) for event in news(titles=True)])
    assert made > 100
