"""The other agents' stores and the tap. Their mock's counts are round, so shares go untested."""

import json

import pytest

from sessions_app.ledger.analysis import Analysis
from tests.support import DATA
from tests.support.stores import AGENTS, restored, stored_events, tapped_events, truth, writing_to
from tests.support.transcripts import events_in, of_type, written
from ullage.client.choices import Choices
from ullage.sources.acp import Translator
from ullage.sources.agents import records_in, start_reading
from ullage.sources.selection import Selection

TOOLS = {"opencode": "read", "goose": "shell", "gemini": "read_file", "qwen": "read_file"}


def listed(events, session=None):
    """For each request or reading, its items apart from the baseline's."""
    return [
        [(one["category"], one.get("tool")) for one in e["items"] if one["category"] != "baseline"]
        for e in events
        if "items" in e and session in (None, e["session"])
    ]


def three_turns(tool):
    asked, said = ("user", None), ("assistant", None)
    return [[asked], [said, asked], [("tool_calls", tool), ("tool_results", tool)], [said, asked]]


@pytest.mark.parametrize("agent", AGENTS)
def test_each_request_lists_what_entered_since_the_last(tmp_path, agent):
    events = stored_events(restored(agent, tmp_path / agent))
    assert listed(events, truth(agent)["acp_session_id"]) == three_turns(TOOLS[agent])


@pytest.mark.parametrize("agent", ["opencode", "goose", "qwen"])
def test_after_a_compaction_there_is_a_summary_and_no_result(ledger, tmp_path, agent):
    ledger.send(*stored_events(restored(f"runs/{agent}-compaction", tmp_path / agent)))
    held = Analysis(ledger.sessions.get(parent=None)).window(6_120).categories
    assert held["summary"] > 0
    assert held["tool_results"] == 0


def test_gooses_newest_call_is_described_before_its_reply_is_written(tmp_path):
    with writing_to(folder := restored("goose", tmp_path / "goose")) as goose:
        goose.execute(
            "DELETE FROM messages WHERE id ="
            " (SELECT max(id) FROM messages WHERE session_id = '20261226_1')"
        )
    assert listed(stored_events(folder), "20261226_1") == three_turns("shell")


def test_geminis_rewind_and_compression(tmp_path):
    def said(n, words):
        return {"id": f"u{n}", "type": "user", "timestamp": at(n), "content": [{"text": words}]}

    def replied(n):
        counted = {"tokens": {"input": 1_000 + n, "output": 1}, "model": "m"}
        return {"id": f"g{n}", "type": "gemini", "timestamp": at(n), "content": "ok", **counted}

    def at(n):
        return f"2026-01-01T00:00:{n:02}.000Z"

    rows = [
        {"sessionId": "s", "projectHash": "p", "lastUpdated": at(0)},
        said(1, "a"),
        replied(2),
        said(3, "b"),
        replied(4),
    ]
    rows += [{"$rewindTo": "u3"}, said(5, "c"), replied(6), said(7, "<state_snapshot>x")]
    rows += [replied(8) | {"tokens": None, "model": None}, {"$patch": {"removeIds": ["u1"]}}]
    events = events_in(written(tmp_path / "chat.jsonl", *rows, said(9, "d"), replied(10)))
    first, _, rewound, compressed = of_type("request", events)
    assert (rewound["follows"], listed([rewound])) == (first["request"], [[("user", None)]])
    assert compressed["afresh"]
    assert [one["category"] for one in compressed["items"]] == ["summary", "assistant", "user"]


@pytest.mark.parametrize("paths", [True, False])
@pytest.mark.parametrize("name", ["opencode", "gemini", "qwen", "claude_code", "codex"])
def test_files_are_named_only_when_asked_for(tmp_path, name, paths):
    folder = restored(name, tmp_path / name) if name in AGENTS else DATA / "composition" / name
    selection, events = Selection(Choices(paths=paths)), []
    for path in filter(start_reading, (found.path for found in records_in([folder]))):
        events += (
            e for some in selection.read(start_reading(path), path, len, set()) for e in some
        )
    results = [
        one for e in events for one in e.get("items", ()) if one["category"] == "tool_results"
    ]
    assert results
    assert any("file" in one for one in results) == paths
    assert "/scratch" not in json.dumps(events)


def test_the_tap_holds_a_result_back_until_the_model_has_read_it():
    asked, said = ("user", None), ("assistant", None)
    assert listed(tapped_events("goose")) == [
        [asked, said],
        [asked, ("tool_calls", "shell")],
        [("tool_results", "shell"), said],
        [asked, said],
    ]


def test_the_tap_holds_back_a_reply_that_the_reading_leaves_out():
    assert listed(tapped_events("qwen")) == three_turns("read_file")


@pytest.mark.parametrize("agent", AGENTS)
def test_the_tap_alone_gives_a_composition(ledger, agent):
    session = ledger.send(*tapped_events(agent)).session(truth(agent)["acp_session_id"])
    held = Analysis(session).window(session.meter.used).categories
    assert sum(held.values()) == session.meter.used
    assert 9_900 < held["baseline"] <= 10_100
    assert held["tool_results"] > 0


def test_what_a_loaded_session_already_held_is_unexplained(ledger):
    tap, named = Translator(paths=True), {"sessionId": "s"}

    def update(what, **fields):
        params = named | {"update": {"sessionUpdate": what, **fields}}
        return tap.feed("agent", {"method": "session/update", "params": params})

    tap.feed("client", {"id": 1, "method": "session/load", "params": named | {"cwd": "/shop"}})
    ledger.send(*tap.feed("agent", {"id": 1, "result": {}}))
    update("tool_call", toolCallId="c", kind="read", rawInput={"path": "/shop/src/a.py"})
    update("tool_call_update", toolCallId="c", status="completed", rawOutput="word " * 2_000)
    update("agent_message_chunk", content={"text": "done"})
    window = Analysis(ledger.send(*update("usage_update", used=60_000)).session()).window(60_000)
    assert window.categories["baseline"] == 0
    assert window.categories["unexplained"] > 57_000
    assert window.largest(1)[0].file == "src/a.py"
