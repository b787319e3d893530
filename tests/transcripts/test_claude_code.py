"""The events that Claude Code's rows and status line become."""

import json
from itertools import permutations

import pytest

from tests.support.transcripts import (
    CLAUDE,
    INTERACTIVE,
    SAMPLES,
    A,
    B,
    C,
    claude_row,
    events_in,
    events_row_by_row,
    of_type,
    reply,
    report,
    rows_of,
    sample,
    written,
)
from ullage.events import parse_event
from ullage.sources.claude_code.status_line import Status
from ullage.sources.claude_code.transcript import ClaudeCode

RESULT = {"content": [{"type": "tool_result"}]}


@pytest.fixture
def sent(tmp_path):
    def read(kind, *rows, name=A):
        events = events_in(written(tmp_path / f"{name}.jsonl", *rows))
        list(map(parse_event, events))
        return of_type(kind, events)

    return read


def with_usage(row, **usage):
    row["message"]["usage"] |= usage
    return row


def with_block(row, kind):
    row["message"]["content"] = [{"type": kind}]
    return row


def fields(events, *names):
    return [tuple(event.get(name) for name in names) for event in events]


@pytest.mark.parametrize(
    ("case", "name", "value"),
    [
        ("cache-write-1h", "cache_write_1h", 100_000),
        ("claude-fast", "tier", "fast"),
        ("web-search-fee", "web_searches", 4),
        ("advisor-context", "fill", 474_802),
    ],
)
def test_a_request_carries_what_its_price_and_fill_depend_on(case, name, value):
    assert of_type("request", events_in(*report(case)))[-1][name] == value


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"speed": "standard", "service_tier": "standard", "inference_geo": ""}, (None, None)),
        ({"speed": "standard", "service_tier": "batch", "inference_geo": "us"}, ("batch", "us")),
        ({"speed": "fast", "service_tier": "priority", "inference_geo": "global"}, ("fast", None)),
        ({"service_tier": None, "inference_geo": "not_available"}, (None, None)),
    ],
)
def test_replies_copies_and_helper_calls_name_only_an_unusual_tier_or_region(sent, usage, expected):
    row = with_usage(reply("m1", 100, 1), **usage)
    came = {"type": "model_call", "came": {"requestId": "r", "usage": row["message"]["usage"]}}
    calls = sent("request", row, claude_row("attachment", 2, attachment=came))
    calls += sent("aggregate", row, name=B)[0]["requests"]
    assert fields(calls, "tier", "region") == [expected] * 3


@pytest.mark.parametrize(("stated", "cost"), [(0.25, 0.25), (-1, None), ("x", None), (True, None)])
def test_a_stated_cost_is_sent_and_a_bad_one_loses_no_tokens(sent, stated, cost):
    calls = sent("request", reply("m", 9, 1, costUSD=stated))
    assert fields(calls, "input", "cost") == [(9, cost)]


def test_an_advisors_call_is_its_own_request_in_a_fork_too(sent):
    rows = rows_of(*report("advisor-tokens"))
    calls = sent("request", *rows, name=rows[0]["sessionId"])
    assert fields(calls, "model", "input", "output", "context", "http_request") == [
        ("claude-opus-4-7", 70_000, 3000, False, None),
        ("claude-sonnet-4-6", 122_804, 450, None, "req_a1"),
    ]
    copies = sent("aggregate", *rows, name=B)[0]["requests"]
    assert fields(copies, "request") == fields(calls, "request")


@pytest.mark.parametrize(
    ("iterations", "inputs"),
    [
        ([("message", 100, 10)], [100]),
        ([("compaction", 900, 50), ("message", 100, 10)], [900, 100]),
        ([("message", 90, 5), ("fallback_message", 100, 10)], [90, 100]),
        ([("message", 90, 0), ("fallback_message", 100, 10)], [100]),
        ([("new_kind", 60, 4), ("message", 40, 6)], [100]),
        ([("new_kind", 60, 4), ("message", 100, 10)], [60, 100]),
        ([("new_kind", 60, 4), ("advisor_message", 7, 1), ("message", 40, 6)], [7, 100]),
    ],
)
def test_only_billed_calls_that_the_top_level_leaves_out_are_added(sent, iterations, inputs):
    listed = [{"type": kind, "input_tokens": i, "output_tokens": o} for kind, i, o in iterations]
    calls = sent("request", with_usage(reply("m", 100, 1), iterations=listed))
    assert [call["input"] for call in calls] == inputs


def test_a_replys_blocks_keep_one_id_and_time_as_they_grow_across_reads(tmp_path):
    rows = [
        reply("m", 100, 1, stop=None, output=1, requestId="r"),
        claude_row("user", 2, message=RESULT),
        reply("m", 250, 3, output=70, requestId="r"),
    ]
    calls = of_type("request", events_row_by_row(tmp_path / "t.jsonl", rows))
    assert fields(calls, "request", "input", "lower_bound") == [("m", 100, True), ("m", 250, None)]
    assert calls[0]["at"] == calls[1]["at"]


def test_a_relays_one_id_is_three_requests_however_they_are_read(ledger, sent, tmp_path):
    (path,) = report("gateway-same-id")
    rows, calls = rows_of(path), of_type("request", events_in(path))
    keys = fields(calls, "request")
    assert (keys[0], len(set(keys))) == (("relay",), 3)
    assert fields(sent("aggregate", *rows, name=B)[0]["requests"], "request") == keys
    followed = events_row_by_row(tmp_path / path.name, rows + rows)
    assert ledger.send(*followed).total().values()[:3] == (3, 6000, 600)


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("key", ["relay", "msg_a_relays_long_fixed_id"])
def test_a_relays_replies_count_once_wherever_a_forks_copy_begins(ledger, tmp_path, key, order):
    def turns(session, *numbers, **row):
        for n in numbers:
            yield claude_row("user", 2 * n, session, message={"content": "Go."}, uuid=f"u{n}")
            yield reply(key, 1000 * n, 2 * n + 1, session, uuid=f"r{n}", **row)

    files = [
        (A, [*turns(A, 1, 2, 3)]),
        (B, [*turns(B, 2, 3, requestSessionId=A), *turns(B, 4)]),
        (C, [*turns(C, 4, requestSessionId=B), *turns(C, 5)]),
    ]
    for name, rows in [files[n] for n in order] * 2:
        ledger.send(*events_in(written(tmp_path / f"{name}.jsonl", *rows)))
    assert ledger.total().values()[:2] == (5, 15_000)
    assert [ledger.figures(name)[0] for name in (A, B, C)] == [6000, 4000, 5000]


@pytest.mark.parametrize(
    ("between", "size", "requests"),
    [
        ({"message": {"content": "Again."}}, 100, 2),
        ({"message": RESULT}, 130, 2),
        ({"message": RESULT}, 100, 1),
        ({"message": {"content": "A skill."}, "isMeta": True}, 100, 1),
        ({"message": {"content": "Look."}, "isSidechain": True}, 100, 1),
    ],
)
def test_what_lies_between_two_rows_with_one_id_tells_replies_from_blocks(
    sent, between, size, requests
):
    rows = [reply("m", 100, 1), claude_row("user", 2, **between), reply("m", size, 3)]
    assert len({call["request"] for call in sent("request", *rows)}) == requests


@pytest.mark.parametrize("files", [[0], [0, 1], [1, 0]])
def test_a_subagents_calls_in_progress_rows_count_once_and_for_it(ledger, tmp_path, files):
    (parent,) = report("subagent-in-progress-rows")
    own = rows_of(parent)[2]["data"]["message"]
    own |= {"sessionId": parent.stem, "agentId": "a1b2c3d", "isSidechain": True}
    paths = [parent, written(tmp_path / "agent-a1b2c3d.jsonl", own)]
    for number in files:
        ledger.send(*events_in(paths[number]))
    assert (ledger.figures(parent.stem), ledger.total().requests) == ((41_000, 0, 9000), 3)
    assert [ledger.session(n).meter.used for n in (parent.stem, "a1b2c3d")] == [21_050, 9004]


def counted(unknown=False, **models):
    usage = {
        name.replace("_long", "[1m]"): {"inputTokens": tokens, "costUSD": cost}
        for name, (tokens, cost) in models.items()
    }
    return claude_row(
        "cost-state", 0, startTime=1_767_225_600_000, modelUsage=usage, hasUnknownModelCost=unknown
    )


def test_the_counter_gives_each_models_rise_and_no_guessed_cost(sent):
    stretches = sent(
        "aggregate",
        reply("m", 100, 1),
        counted(a=(100, 0.1), b=(7, 0.5)),
        counted(a=(100, 0.1), a_long=(50, 0.2), b=(7, 0.5)),
        counted(True, a=(100, 0.1), a_long=(50, 0.2), b=(7, 0.5), c=(9, 3)),
    )
    assert [fields(one["models"], "model", "input", "cost") for one in stretches] == [
        [("a", 100, 0.1), ("b", 7, 0.5)],
        [("a", 50, 0.2)],
        [("c", 9, None)],
    ]


def test_a_bookmark_without_models_gives_totals_alone_for_one_stretch():
    parser = ClaudeCode(A, A, opened=True, counter=[100, 0, 0, 0], counter_began=1_767_225_600)
    parser.latest = parser.counted_at = "2026-01-01T00:00:01+00:00"
    parser.feed(counted(a=(130, 0.3)))
    parser.feed(counted(a=(150, 0.5)))
    first, second = parser.take_events()
    assert (first["totals"]["input"], first.get("models")) == (30, None)
    assert fields(second["models"], "input", "cost") == [(20, 0.2)]


def test_a_compaction_says_whether_it_was_automatic_and_keeps_its_id(sent):
    rows = [
        claude_row("system", 2, subtype="compact_boundary", compactMetadata={"trigger": trigger})
        for trigger in ("auto", "manual", None)
    ]
    compactions = sent("compaction", reply("m", 100, 1), *rows)
    assert fields(compactions, "automatic") == [(True,), (False,), (None,)]
    assert len(set(fields(compactions, "id"))) == 1


def test_a_transcript_claims_no_window():
    assert not any("agent_size" in e for path in sample(CLAUDE) for e in events_in(path))


@pytest.mark.parametrize(
    ("blocks", "after", "outcome"),
    [
        (["thinking", "text"], [], "completed"),
        (["thinking"], [], "cancelled"),
        (["text", "tool_use"], [], "cancelled"),
        (["tool_use", "text"], [{"message": RESULT}], "cancelled"),
        (["text"], [{"message": {"content": "/exit"}}], "completed"),
        (["text"], [{"message": {"content": "[Request interrupted by user]"}}], "cancelled"),
        (["text"], [{"permissionMode": "default"}], "cancelled"),
    ],
)
def test_an_older_session_that_ends_in_an_answer_was_not_cancelled(sent, blocks, after, outcome):
    rows = [with_block(reply("m", 100, 1, stop=None), kind) for kind in blocks]
    rows += [claude_row("user", 5, **row) for row in after]
    assert sent("state", *rows)[-1]["outcome"] == outcome


def statuses():
    return rows_of(SAMPLES / INTERACTIVE / "statusline.ndjson")


def test_the_status_line_reports_its_cost_even_when_only_that_changed():
    before, after = (parse_event(Status(given).events()[1]) for given in statuses()[1:3])
    assert (before.used, before.id != after.id) == (after.used, True)
    assert (str(after.cost.amount), after.cost.whole_session) == ("0.004473", True)
    assert after.resolved_model == "claude-sonnet-4-6"


def test_only_the_cost_that_a_session_starts_with_is_an_opening_cost():
    resumed, compacted = statuses()[0] | {"cost": {"total_cost_usd": 3.5}}, statuses()[8]
    assert [[e.get("opening_cost") for e in Status(s).events()] for s in (resumed, compacted)] == [
        [{"amount": 3.5, "currency": "USD"}],
        [None, None],
    ]


@pytest.mark.parametrize("amount", ["NaN", "-1", '"1"', "1e999", "null", "[]"])
def test_a_bad_cost_does_not_lose_the_status_lines_reading(amount):
    given = statuses()[5] | {"cost": {"total_cost_usd": json.loads(amount)}}
    reading = parse_event(Status(given).events()[1])
    assert (reading.used, reading.cost) == (13_366, None)
