import codecs
import json
import os
import pty
import subprocess
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from sessions_app.models import LimitWait
from tests.support import ULLAGE, eventually
from tests.support.database import assert_exact
from tests.support.transcripts import (
    CLAUDE,
    CODEX,
    INTERACTIVE,
    SAMPLES,
    A,
    B,
    claude_row,
    copy_of,
    lines,
    reply,
    written,
)
from tests.support.watching import append, tokens, watching
from ullage.sources.agents import records_in
from ullage.sources.records.lines import zstd

STATUS = (SAMPLES / INTERACTIVE / "statusline.ndjson").read_text().splitlines()


@pytest.mark.parametrize(("name", "expected"), [(CLAUDE, 161_210), (CODEX, 155_555)])
def test_files_as_windows_saves_them_give_the_same_total(server, api, tmp_path, name, expected):
    folder = copy_of(name, tmp_path / "my [old] 100% 日本語")
    for path, _ in records_in([folder]):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n\r\n").strip())
    for _ in range(2):
        result = server.run("import", str(folder))
        assert (result.returncode, result.stderr, tokens(api)) == (0, "", expected)
        assert "Requests: 10." in result.stdout
    assert_exact()


def test_a_broken_line_is_named_and_costs_only_itself(server, api, tmp_path):
    path = tmp_path / "t.jsonl"
    bad = lines(reply("m2", -5, 2), {**reply("m3", 1, 3), "timestamp": "noon"}, [])
    path.write_text(
        "{cut\n" + lines(reply("m1", 100, 1)) + bad + lines(reply("m4", 200, 4)) + '{"half'
    )
    result = server.run("import", str(path))
    assert (result.returncode, api.spent()) == (1, (2, 300))
    assert [line.removeprefix(f"ullage: {path}:")[:25] for line in result.stderr.splitlines()] == [
        "1: not valid JSON: Expect",
        "3: input_tokens is not a ",
        "4: timestamp is not a dat",
        "5: not a JSON object",
    ]


def test_old_sessions_keep_their_dates_and_start_no_probe(server, api, register, tmp_path):
    provider = register("anthropic", **{"claude-sonnet-4-6": 4096})
    server.run("import", str(written(tmp_path / "t.jsonl", reply("m1", 100, 1))))
    session = api.session(A)
    assert (session["updated_at"][:10], session["limit"]["pending"]) == ("2026-01-01", False)
    assert [line["key"] for line in api.get("/usage")["items"]] == ["2026-01-01"]
    assert (LimitWait.objects.count(), provider.seen) == (0, [])


def test_the_watcher_follows_half_lines_new_folders_and_truncation(server, api, tmp_path):
    root = tmp_path / "projects"
    with watching(server, root) as log:
        path = written(root / "shop" / f"{A}.jsonl", reply("m1", 1, 1))
        eventually(lambda: api.spent() == (1, 1))
        second = lines(reply("m2", 10, 2))
        append(path, second[:60])
        written(root / "new" / "deeper" / f"{B}.jsonl", reply("m3", 100, 3, B))
        eventually(lambda: api.spent() == (2, 101))
        append(path, second[60:] + "nonsense\n")
        eventually(lambda: api.spent() == (3, 111))
        written(path, reply("m4", 1_000, 4))
        eventually(lambda: api.spent() == (4, 1_111))
        written(path, reply("m5", 10_000, 5), reply("m4", 1_000, 4))
        eventually(lambda: api.spent() == (5, 11_111))
    assert log.read_text().count("not valid JSON") == 1
    assert f"{path}:3: " in log.read_text()


def test_the_watcher_follows_a_file_that_is_compressed_and_restored(server, api, tmp_path):
    rows = [reply(f"m{n}", 10**n, n) for n in range(3)]
    plain = written(tmp_path / "t" / f"{A}.jsonl", rows[0])
    with watching(server, plain.parent) as log:
        packed = plain.with_suffix(".jsonl.zst")
        packed.with_suffix(".tmp").write_bytes(zstd.compress(lines(*rows[:2]).encode()))
        packed.with_suffix(".tmp").rename(packed)
        plain.unlink()
        eventually(lambda: api.spent() == (2, 11))
        written(plain, *rows)
        packed.unlink()
        eventually(lambda: api.spent() == (3, 111))
    assert log.read_text().count("\n") == 1


def test_the_watcher_goes_on_from_where_it_stopped_and_outlasts_the_server(
    own_server, api, tmp_path
):
    path = written(tmp_path / "t" / f"{A}.jsonl", reply("m1", 1, 1), reply("m2", 10, 2))
    with watching(own_server, path.parent) as log:
        assert "New requests: 2." in log.read_text()
    append(path, lines(reply("m3", 100, 3)))
    with watching(own_server, path.parent) as log:
        assert "New requests: 1." in log.read_text()
        own_server.stop(kill=True)
        append(path, lines(reply("m4", 1_000, 4)))
        own_server.start()
        eventually(lambda: api.spent() == (4, 1_111))
    assert api.session(A)["used"] == 1_010


def test_serve_reads_a_persons_transcripts_only_when_asked(unstarted_server, api_for, admin):
    server, api = unstarted_server, api_for(admin)
    copy_of(CLAUDE, server.folder / ".claude")
    copy_of(CODEX, server.folder / ".codex")
    server.start()
    assert api.spent() == (0, 0)
    server.stop()
    assert not (server.home / "watch").exists()
    server.start("--watch")
    eventually(lambda: "Watching" in server.log)
    assert tokens(api) == 161_210 + 155_555


def test_the_status_line_reports_the_true_window_and_no_usage(server, api):
    status = json.loads(STATUS[5])
    status["context_window"]["context_window_size"] = 500_000
    result = server.run("statusline", input=json.dumps(status))
    assert result.stdout == "Sonnet 4.6 (1M context) · ▎░░░░░░░░░ 2% 13.37K / 500K\n"
    name = status["session_id"]
    eventually(lambda: (api.session(name) or {}).get("used") == 13_366)
    assert (api.limit(name), api.spent()) == ((500_000, "agent"), (0, 0))

    # As at the start of a resumed session, which is not empty.
    assert server.run("statusline", input=STATUS[0]).stdout.endswith("– / 1M\n")
    eventually(lambda: api.limit(name) == (10**6, "agent"))
    server.run("import", str(SAMPLES / INTERACTIVE))
    assert (api.session(name)["used"], api.limit(name), tokens(api)) == (
        13_366,
        (10**6, "agent"),
        120_152,
    )


def test_a_turn_goes_on_through_a_status_line_and_a_restart_of_the_watcher(server, api, tmp_path):
    now = {"timestamp": datetime.now(UTC).isoformat()}
    prompt = claude_row("user", 0, permissionMode="default", **now)
    path = written(tmp_path / "t" / f"{A}.jsonl", prompt)
    with watching(server, path.parent):
        assert (api.session(A)["state"], api.session(A)["project"]) == ("working", "shop")
        append(path, lines(reply("m1", 100, 1, stop="tool_use") | now))
        eventually(lambda: api.spent() == (1, 100))
    eventually(lambda: api.session(A)["state"] == "disconnected")
    with watching(server, path.parent):
        assert api.session(A)["state"] == "working"
        for size in (300, 400):
            window = {"context_window_size": size}
            server.run("statusline", input=json.dumps({"session_id": A, "context_window": window}))
            eventually(lambda size=size: api.limit(A) == (size, "agent"))
        assert api.session(A)["state"] == "working"


@pytest.mark.parametrize(
    ("given", "shown"), [(STATUS[5], "1%"), ("{", "cannot read"), ("{}", "– / –")]
)
def test_the_status_line_prints_one_line_with_no_server(unstarted_server, given, shown):
    result = unstarted_server.run("statusline", input=given)
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)
    assert shown in result.stdout


def test_on_a_terminal_the_import_shows_a_bar_and_still_names_a_broken_line(server, api, tmp_path):
    path = written(tmp_path / "t.jsonl", reply("m1", 100, 1), [])
    screen, terminal = pty.openpty()
    options = {"env": server.env | {"TERM": "xterm"}, "stdout": terminal, "stderr": terminal}
    shown = b""
    with subprocess.Popen([ULLAGE, "import", path], **options), suppress(OSError):
        os.close(terminal)
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)

    assert api.spent() == (1, 100)
    for text in ("File 1 of 1", "100%", "t.jsonl:2: not a JSON object", "Requests: 1."):
        assert text.encode() in shown
