"""A history is sent newest first, and comes to the same in any order."""

import os
from datetime import date
from itertools import permutations

import pytest
from django.contrib.auth.models import User

from sessions_app.models import Request
from tests.support import DATA
from tests.support.ledger import Ledger
from tests.support.stores import restored
from tests.support.transcripts import (
    CLAUDE,
    CODEX,
    INTERACTIVE,
    OLD_CODEX,
    SAMPLES,
    A,
    B,
    C,
    events_in,
    reply,
    written,
)
from tests.support.watching import tokens, watching
from ullage.client.choices import FILE, Choices
from ullage.sources.agents import records_in, start_reading
from ullage.sources.recency import newest_first
from ullage.sources.selection import Selection


def on(day):
    return {"timestamp": f"2026-03-{day:02}T12:00:00.000Z"}


def send(server, command, folder):
    if command == "import":
        assert server.run("import", str(folder)).returncode == 0
    else:
        with watching(server, folder):
            pass


@pytest.mark.parametrize("command", ["import", "watch"])
def test_the_newest_sessions_are_stored_first_each_with_its_subagents(server, tmp_path, command):
    folder, helper = tmp_path / "p", {"agentId": "a1b2c3d"}
    written(folder / "x" / f"{B}.jsonl", reply("b", 1, 1, B, **on(2)))
    written(
        folder / "x" / B / "subagents/agent-a1b2c3d.jsonl", reply("s", 1, 1, B, **helper | on(9))
    )
    written(folder / "y" / f"{C}.jsonl", reply("c", 1, 1, C, **on(5)))
    # First by its name and by when the file was written, but not by what it holds.
    written(folder / "x" / f"{A}.jsonl", reply("a", 1, 1, A, **on(3)))
    send(server, command, folder)
    assert list(Request.objects.order_by("pk").values_list("key", flat=True)) == list("bsca")


def test_a_file_with_no_dated_rows_goes_by_when_it_or_its_log_was_written(tmp_path):
    ages = {"a.db": 1, "a.db-wal": 4, "b.jsonl.zst": 2, "c.jsonl": 3}
    for name, seconds in ages.items():
        (tmp_path / name).write_text('{"timestamp": "2026-13-45T00:00:00Z"}')
        os.utime(tmp_path / name, (seconds, seconds))
    paths = [tmp_path / name for name in ("gone.jsonl", "b.jsonl.zst", "c.jsonl", "a.db")]
    assert newest_first(paths) == paths[::-1]


def stored(user, paths):
    ledger = Ledger(User.objects.create_user(user))
    for path in paths:
        ledger.send(*events_in(path))
    fields = ("name", "parent__name", "forked_from__name", "created_at", "updated_at")
    sessions = ledger.sessions.order_by("name")
    figures = [(s.meter.used, s.meter.limit.tokens, s.model, s.state, s.totals) for s in sessions]
    return list(sessions.values_list(*fields)), figures


RUNS = ["goose-over-claude", "goose-over-claude-fork", "gemini-resume", "qwen-compaction"]


@pytest.mark.parametrize("name", [CLAUDE, INTERACTIVE, CODEX, OLD_CODEX, "hooks", *RUNS])
def test_every_session_comes_out_as_it_does_in_the_order_of_the_names(db, tmp_path, name):
    folder = restored(f"runs/{name}", tmp_path / "r") if name in RUNS else SAMPLES / name
    found = records_in([DATA / name if name == "hooks" else folder])
    paths = [file.path for file in found if start_reading(file.path)]
    assert len(paths) > 1
    assert stored("newest", newest_first(paths)) == stored("named", paths)


@pytest.mark.parametrize("command", ["import", "watch"])
def test_an_old_parent_is_sent_for_a_recent_subagent(server, api, tmp_path, monkeypatch, command):
    folder = tmp_path / "p"
    written(folder / f"{A}.jsonl", reply("a", 100, 1, **on(1)))
    written(folder / A / "subagents/agent-a1.jsonl", reply("s", 5, 1, agentId="a1", **on(9)))
    written(folder / f"{B}.jsonl", reply("b", 1_000, 1, B, **on(1)))
    monkeypatch.setenv("ULLAGE_HOME", str(server.home))
    Choices(since=date(2026, 3, 5)).save()
    try:
        send(server, command, folder)
    finally:
        (server.home / FILE).unlink()
    assert tokens(api) == 125


def test_a_first_date_leaves_out_the_same_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setenv("ULLAGE_HOME", str(tmp_path))
    copied = {"forkedFrom": {"sessionId": A}}
    paths = [
        written(tmp_path / f"{A}.jsonl", reply("a", 1, 1), reply("not copied", 1, 2)),
        written(
            tmp_path / f"{B}.jsonl", reply("a", 1, 1, B, **copied), reply("b", 1, 1, B, **on(9))
        ),
        written(tmp_path / "agent-b1.jsonl", reply("s", 1, 1, B, agentId="b1")),
        written(tmp_path / "agent-a1.jsonl", reply("t", 1, 1, A, agentId="a1")),
    ]

    def sent(selection, paths):
        for path in paths:
            too_old = selection.too_old_in(path)
            for events in selection.read(start_reading(path), path, pytest.fail, too_old):
                for event in events:
                    yield from (call.get("request") for call in event.get("requests", [event]))

    for order in permutations(paths):
        selection = Selection(Choices(since=date(2026, 3, 5)))
        requests = {*sent(selection, order), *sent(selection, selection.wanted_after_all())}
        assert (requests - {None}, selection.left_out) == ({"a", "b", "s"}, {A, "a1"})
