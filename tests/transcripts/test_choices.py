"""Excluded projects, history limited by date, and titles."""

import json
from datetime import UTC, date, datetime

import pytest

from sessions_app.models import Event, Session
from tests.support import eventually
from tests.support.transcripts import (
    CLAUDE,
    CODEX,
    INTERACTIVE,
    SAMPLES,
    A,
    B,
    C,
    claude_row,
    copy_of,
    lines,
    reply,
    rows_of,
    written,
)
from tests.support.watching import append, tokens, watching
from ullage.client.choices import FILE, Choices, UnreadableChoices

LATER = {"timestamp": "2026-03-05T12:00:00.000Z"}


@pytest.fixture
def choose(server, monkeypatch):
    monkeypatch.setenv("ULLAGE_HOME", str(server.home))
    yield lambda **chosen: Choices(**chosen).save()
    (server.home / FILE).unlink(missing_ok=True)


def names():
    return {
        session.name: (session.title, session.meter.branch) for session in Session.objects.all()
    }


@pytest.mark.parametrize(
    ("pattern", "folder", "excluded"),
    [
        ("shop", "/home/x/shop", True),
        ("shop", "/home/x/Shop/src", True),
        ("shop", "/home/x/workshop", False),
        ("/home/x/shop/", "/home/x/shop/src", True),
        ("/home/x/shop", "/home/x/shop-2", False),
        ("client-*", "/w/client-a/api", True),
        ("/w/[old] site", "/w/[old] site", True),
        ("C:\\Work\\Shop", "c:\\work\\shop\\src", True),
        ("shop", None, False),
    ],
)
def test_a_project_is_excluded_by_its_name_or_path(pattern, folder, excluded):
    assert Choices(exclude=(pattern,)).excludes(folder) is excluded


def test_a_project_is_excluded_through_a_link_and_below_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    assert Choices(exclude=("~/link",)).excludes(f"{tmp_path}/real/src")
    assert Choices(exclude=("~/real",)).excludes(f"{tmp_path}/link")


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"exclude": "shop"}', '{"since": "May"}', '{"titles": "no"}']
)
def test_unreadable_choices_are_an_error_and_not_the_defaults(tmp_path, monkeypatch, text):
    monkeypatch.setenv("ULLAGE_HOME", str(tmp_path))
    (tmp_path / FILE).write_text(text)
    with pytest.raises(UnreadableChoices, match=FILE):
        Choices.load()


def test_nothing_of_an_excluded_project_is_imported(server, api, choose, tmp_path):
    samples = [str(SAMPLES / name) for name in (CLAUDE, INTERACTIVE, CODEX)]
    kept = written(tmp_path / f"{A}.jsonl", reply("kept", 100, 1))
    folders = {
        row.get("cwd") or row.get("payload", {}).get("cwd")
        for sample in samples
        for path in SAMPLES.joinpath(sample).rglob("*.jsonl")
        for row in rows_of(path)
    }
    choose(exclude=tuple(folders - {None}), titles=True)
    result = server.run("import", *samples, str(kept))
    assert (result.returncode, "Sessions left out" in result.stdout) == (0, True)
    assert (list(names()), tokens(api)) == ([A], 110)

    (server.home / FILE).write_text("{")
    result = server.run("import", *samples)
    assert (result.returncode, FILE in result.stderr, tokens(api)) == (1, True, 110)


def test_a_running_watcher_follows_new_choices(server, api, choose, tmp_path):
    shop = written(tmp_path / "p" / f"{A}.jsonl", reply("a1", 100, 1))
    other = written(tmp_path / "p" / f"{B}.jsonl", reply("b1", 1_000, 1, B, cwd="/home/x/blog"))
    with watching(server, tmp_path / "p"):
        choose(exclude=("shop",))
        append(shop, lines(reply("a2", 200, 2, cwd="/tmp")))
        append(other, lines(reply("b2", 2_000, 2, B)))
        eventually(lambda: tokens(api) >= 3_130)
        assert tokens(api) == 3_130
        choose()
        eventually(lambda: tokens(api) == 3_340)


def test_an_old_session_is_left_out_until_it_goes_on_and_is_then_whole(
    server, api, choose, tmp_path
):
    folder = tmp_path / "p"
    old = written(folder / f"{A}.jsonl", reply("a1", 100, 1))
    asleep = written(folder / f"{C}.jsonl", reply("c1", 10_000, 1, C))
    written(folder / f"{B}.jsonl", reply("b1", 1_000, 1, B), reply("b2", 2_000, 1, B, **LATER))
    written(folder / B / "subagents/agent-a1b2c3d.jsonl", reply("s", 5, 2, B, agentId="a1b2c3d"))
    choose(since=date(2026, 3, 1))
    with watching(server, folder):
        assert (set(names()), tokens(api)) == ({B, "a1b2c3d"}, 3_035)
        append(old, lines(reply("a2", 200, 1, **LATER)))
        eventually(lambda: tokens(api) == 3_355)
    append(asleep, lines(reply("c2", 20_000, 1, C, **LATER)))
    with watching(server, folder):
        assert tokens(api) == 33_375


def test_titles_and_branches_are_sent_only_on_request(server, api, tmp_path):
    prompt = claude_row("user", 0, message={"content": "hi"}, gitBranch="fix/login")
    titled = {"type": "ai-title", "aiTitle": "Mend the\nlogin", "sessionId": A}
    path = written(tmp_path / f"{A}.jsonl", prompt, titled, reply("a", 100, 1))
    server.run("import", str(path)).check_returncode()
    assert names() == {A: ("", "")}
    assert not any("login" in event.data for event in Event.objects.all())

    for _ in range(2):
        server.run("import", "--titles", str(path)).check_returncode()
    assert names() == {A: ("Mend the login", "fix/login")}
    assert Session.objects.get().updated_at < datetime(2026, 1, 2, tzinfo=UTC)
    assert Event.objects.filter(type="configure").count() == 1


def test_a_name_that_the_person_chose_beats_the_agents_own(server, api, tmp_path):
    path = written(tmp_path / "p" / f"{A}.jsonl", reply("a", 100, 1))
    with watching(server, "--titles", path.parent):
        for kind, key, title in (("custom", "customTitle", "é" * 900), ("ai", "aiTitle", "Other")):
            append(path, lines({"type": f"{kind}-title", key: title, "sessionId": A}))
        eventually(lambda: names() == {A: ("é" * 499 + "…", "")})


def test_codex_gives_its_threads_name_and_branch(server, api, tmp_path):
    home = copy_of(CODEX, tmp_path / "codex")
    first = min(home.rglob("rollout-*.jsonl"))
    meta, *rest = rows_of(first)
    meta["payload"]["git"] = {"branch": "main", "repository_url": "secret"}
    written(first, meta, *rest)
    thread = meta["payload"]["id"]
    renamed = lines(*({"id": thread, "thread_name": name} for name in ("One", "Two")))
    (home / "session_index.jsonl").write_text(f"{renamed}{{broken\n{json.dumps([1])}")
    server.run("import", "--titles", str(home / "sessions")).check_returncode()
    assert (names()[thread], tokens(api)) == (("Two", "main"), 155_555)
