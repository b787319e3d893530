import json
import random
import re
from datetime import datetime

import pytest

from sessions_app.models import Quota, QuotaReading
from tests.support import DATA, eventually
from tests.support.junk import mangled
from tests.support.laptop import Laptop
from tests.support.quotas import clock, gauges, minutes_of, moment, only
from tests.support.transcripts import (
    claude_row,
    events_in,
    events_row_by_row,
    of_type,
    rows_of,
    written,
)
from ullage.events import parse_event
from ullage.sources.agents import start_reading
from ullage.sources.claude_code.status_line import Status

SAMPLES = DATA / "quotas"
[ROLLOUT] = (SAMPLES / "codex").rglob("*.jsonl")
STATUS = rows_of(SAMPLES / "claude_code" / "statusline.ndjson")[-1]


def limit(percent, resets_in=200, **fields):
    return {"used_percentage": percent, "resets_at": int(moment(resets_in).timestamp()), **fields}


def status(**limits):
    return STATUS | {"rate_limits": limits}


def with_limits(tmp_path, limits):
    """The sample's first turn, with other figures."""
    rows = rows_of(ROLLOUT)
    last = next(n for n, row in enumerate(rows) if row["payload"].get("type") == "token_count")
    rows[last]["payload"]["rate_limits"] = limits
    rows[last]["timestamp"] = "2026-12-26T07:00:00.000Z"
    return written(tmp_path / ROLLOUT.name, *rows[: last + 1])


def test_a_codex_import_gives_its_windows_as_history_however_often_it_runs(server, api):
    for _ in range(2):
        assert server.run("import", str(SAMPLES / "codex")).returncode == 0
    courses = {(q.minutes, q.scope): q.current.course for q in Quota.objects.all()}
    assert {key: [step.percent for step in c.steps] for key, c in courses.items()} == {
        (300, ""): [12.5, 31, 100],
        (10_080, ""): [40, 43, 44, 47],
        (300, "codex_other"): [3],
    }
    assert QuotaReading.objects.count() == 8
    truth = json.loads((SAMPLES / "codex" / "truth.json").read_text())["requests"]
    served = [one["input"] for one in truth if one["status"] == 200]
    assert api.spent() == (len(served), sum(served))
    [session] = api.get("/sessions")["items"]
    reset = datetime.fromisoformat(session["resets_at"]).timestamp()
    assert (session["reason"], reset) == ("quota", 1_798_275_590)
    assert gauges(api)[0]["used_percent"] is None


def test_a_watcher_finds_the_same_readings_row_by_row(tmp_path):
    found = events_row_by_row(tmp_path / ROLLOUT.name, rows_of(ROLLOUT))
    assert of_type("quota", found) == of_type("quota", events_in(ROLLOUT)) != []


@pytest.mark.parametrize(
    ("slot", "said", "minutes"),
    [
        ("primary", {"window_minutes": 299, "resets_in_seconds": 3_600}, 300),
        ("secondary", {"window_minutes": 10_079, "resets_in_seconds": 3_600}, 10_080),
        ("primary", {"window_minutes": 300, "resets_at": "2026-12-26T08:00:00Z"}, 300),
        ("primary", {"window_minutes": 10_080, "resets_at": 1_798_272_000}, 10_080),
    ],
)
def test_each_spelling_of_codexs(tmp_path, slot, said, minutes):
    path = with_limits(tmp_path, {"primary": None, slot: {"used_percent": 7.5, **said}})
    [found] = of_type("quota", events_in(path))
    reset = "2026-12-26T08:00:00+00:00"
    assert found["windows"] == [{"minutes": minutes, "used_percent": 7.5, "resets_at": reset}]


def test_a_bad_codex_window_costs_neither_the_other_nor_the_request(tmp_path):
    good = {"used_percent": 7, "window_minutes": 300, "resets_at": 1_798_272_000}
    path, problems = (
        with_limits(tmp_path, {"primary": good | {"used_percent": -4}, "secondary": good}),
        [],
    )
    events = [one for some in start_reading(path).read(path, problems.append) for one in some]
    assert [len(one["windows"]) for one in of_type("quota", events)] == [1]
    assert (len(of_type("request", events)), len(problems)) == (1, 1)
    assert "primary rate limit is skipped: its percentage" in str(problems[0])


def test_the_status_line_prints_and_reports_both_windows(server, api):
    given = json.dumps(status(five_hour=limit(23.5), seven_day=limit(41, 5_000)))
    for _ in range(2):
        printed = server.run("statusline", input=given).stdout
    assert re.search(r"5-hour 23%, resets \d\d:\d\d · weekly 41%, resets \w+ \d\d:\d\d\n", printed)
    eventually(lambda: gauges(api))  # The command does not wait for the server.
    found = [(g["minutes"], g["used_percent"], minutes_of(g["resets_at"])) for g in gauges(api)]
    assert (found, QuotaReading.objects.count()) == ([(300, 23.5, 200), (10_080, 41, 5_000)], 2)


def test_a_timestamp_as_the_percentage_is_skipped_with_its_cause(server, api):
    given = status(five_hour=limit(clock.zero.timestamp()), seven_day=limit(41, 5_000))
    printed = server.run("statusline", input=json.dumps(given)).stdout
    assert "5-hour skipped: its percentage is not a number from 0 to 1,000" in printed
    eventually(lambda: gauges(api))
    assert (only(api)["minutes"], len(api.get("/sessions")["items"])) == (10_080, 1)


@pytest.mark.parametrize("limits", [None, {}, {"five_hour": None}, {"five_hour": {}}, "x"])
def test_without_a_plan_the_status_line_is_as_it_was(limits):
    found = Status(STATUS | {"rate_limits": limits})
    assert (str(found), of_type("quota", found.events())) == (str(Status(STATUS)), [])


def test_a_gateways_spend_limit_may_pass_100():
    [found] = of_type("quota", Status(status(spend_limit=limit(130, period="daily"))).events())
    assert {"minutes": 1_440, "used_percent": 130, "scope": "spend"}.items() <= found["windows"][
        0
    ].items()


def test_each_config_folder_has_its_own_label(server, api, tmp_path):
    laptop = Laptop(tmp_path).with_agents()
    (work := laptop.home / "claude-work").mkdir()
    laptop.setup("--no-service", "--url", server.url, "--token", api.token)
    laptop.setup("--no-service", "--account", "work", CLAUDE_CONFIG_DIR=str(work))
    for folder, percent in ((work, 30), (laptop.claude.parent, 60)):
        place = {"session_id": folder.name, "transcript_path": f"{folder}/projects/p/s.jsonl"}
        laptop.shell(
            laptop.status_line, status(five_hour=limit(percent)) | place, ULLAGE_ACCOUNT="home"
        )
    eventually(lambda: len(gauges(api)) == 2)
    assert {one["account"]: one["used_percent"] for one in gauges(api)} == {"work": 30, "home": 60}


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("Claude AI usage limit reached|1767229200", {"resets_at": "2026-01-01T01:00:00+00:00"}),
        ("You've hit your limit · resets 5pm", {"out_of_quota": True}),
        ("API Error: 429 rate_limit_error", None),
    ],
)
def test_claude_codes_refusals(tmp_path, said, cause):
    message = {"id": "m", "model": "<synthetic>", "content": [{"type": "text", "text": said}]}
    rows = (
        claude_row("user", 1, permissionMode="default"),
        claude_row("assistant", 2, message=message, isApiErrorMessage=True),
    )
    end = of_type("state", events_in(written(tmp_path / "s.jsonl", *rows)))[-1]
    assert (end["outcome"], "out_of_quota" in end) == ("failed", bool(cause))
    assert (cause or {}).items() <= end.items()


def test_damaged_figures_are_never_sent(tmp_path):
    luck, kept = random.Random(3), []
    claude = {"five_hour": limit(5), "spend_limit": limit(5, period="daily")}
    slot = {"used_percent": 7, "window_minutes": 300, "resets_at": 1_798_272_000}
    old = {"used_percent": 7, "window_minutes": 299, "resets_in_seconds": 60}
    codex = {"limit_id": "x", "limit_name": "X", "primary": slot, "secondary": old}
    for _ in range(150):
        found = Status(status(**mangled(claude, luck, 1)))
        assert str(found).isprintable()
        path = with_limits(tmp_path, mangled(codex, luck, 1))
        read = start_reading(path).read(path, lambda problem: None)
        kept += of_type("quota", [*found.events(), *(one for some in read for one in some)])
    windows = [window for one in kept for window in parse_event(one).windows]
    refused = {window.partition(":")[0] for window in windows if isinstance(window, str)}
    assert refused <= {"scope", "scope_name"}  # The server judges text.
    assert len(windows) > 200
