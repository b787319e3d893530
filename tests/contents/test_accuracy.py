"""Recorded sessions, against what a mock with a real tokenizer counted in each category."""

import json
import random

import pytest

from sessions_app.ledger.analysis import Analysis
from sessions_app.ledger.composition import Timeline
from sessions_app.models import Request
from tests.support import DATA
from tests.support.junk import mangled
from tests.support.stores import stored_events
from tests.support.transcripts import events_row_by_row, of_type, rows_of, written
from ullage.events import parse_event
from ullage.sources.agents import start_reading

SAMPLES = DATA / "composition"
each_sample = pytest.mark.parametrize("name", ["claude_code", "codex", "codex_plain_tools"])


def transcript(name):
    return next((SAMPLES / name).rglob("*.jsonl"))


def assert_close(ledger, name):
    served = json.loads((SAMPLES / name / "truth.json").read_text())["requests"]
    timeline = Timeline(ledger.sessions.get(parent=None))
    for call in served:
        window = timeline.at_request(call["id"]) or timeline.at_request(call["request_id"])
        off = sum(abs(n - call["categories"].get(key, 0)) for key, n in window.categories.items())
        assert sum(window.categories.values()) == call["input"]
        assert off <= 0.05 * call["input"], call["id"]
    assert len(served) >= 12


@each_sample
def test_the_error_is_within_five_percent_at_every_request(ledger, name):
    assert_close(ledger.send(*stored_events(SAMPLES / name)), name)


@each_sample
def test_history_from_before_gains_its_composition_and_no_usage(ledger, name):
    events = stored_events(SAMPLES / name)
    new = ("items", "afresh", "follows", "cleared")
    ledger.send(*({k: v for k, v in event.items() if k not in new} for event in events))
    before = ledger.total()
    assert not Analysis(ledger.sessions.get(parent=None)).is_described
    ledger.send(*events).send(*events)
    assert_close(ledger, name)
    assert ledger.total() == before


@each_sample
def test_a_watcher_finds_the_same_row_by_row(tmp_path, name):
    def items(events):
        return {
            one["request"]: one["items"] for one in of_type("request", events) if "items" in one
        }

    followed = events_row_by_row(tmp_path / transcript(name).name, rows_of(transcript(name)))
    assert len(items(followed)) >= 11
    assert items(followed).items() <= items(stored_events(SAMPLES / name)).items()


def test_results_go_to_their_tools(ledger):
    ledger.send(*stored_events(SAMPLES / "claude_code"))
    window = Timeline(ledger.sessions.get(parent=None)).at_request("msg_scl007")
    truth = {"Read": 6_952, "Bash": 3_216, "Grep": 1_487}
    assert window.results_by_tool == pytest.approx(truth, rel=0.1)


@each_sample
def test_each_item_is_stored_once(ledger, name):
    events = stored_events(SAMPLES / name)
    listed = {one["request"]: len(one.get("items", ())) for one in of_type("request", events)}
    ledger.send(*events)
    stored = Request.objects.exclude(contents=None).values_list("contents", flat=True)
    assert sum(len(json.loads(one)[0]) for one in stored) == sum(listed.values())
    assert not ledger.sessions.filter(events__data__contains='"items"').exists()


@each_sample
def test_junk_never_ends_the_reading_or_makes_an_item_that_is_refused(tmp_path, name):
    luck, rows = random.Random(15), rows_of(transcript(name))
    for _ in range(6):
        damaged = [rows[0], *(mangled(row, luck, 2) for row in rows[1:])]
        cursor = start_reading(path := written(tmp_path / transcript(name).name, *damaged))
        cursor.name_files()
        requests = [e for some in cursor.read(path, len) for e in of_type("request", some)]
        assert any("items" in one for one in requests)
        for one in requests:
            change = {key: one[key] for key in ("items", "cleared") if key in one}
            parse_event({"type": "usage_update", "session": "s", "used": 1, **change})
