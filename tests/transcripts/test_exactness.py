import json
import random
from itertools import permutations

import pytest
from django.contrib.auth.models import User

from tests.support import event, reading
from tests.support.ledger import Ledger
from tests.support.transcripts import (
    CLAUDE,
    CODEX,
    INTERACTIVE,
    OLD_CODEX,
    SAMPLES,
    A,
    B,
    C,
    claude_row,
    events_in,
    reply,
    sample,
    written,
)


def read(ledger, *paths):
    for path in paths:
        ledger.send(*events_in(path))
    return ledger


def last_id(name):
    return name.replace("/", ":").rpartition(":")[2]


@pytest.mark.parametrize(
    ("folder", "tokens"),
    [(CLAUDE, 161_210), (INTERACTIVE, 120_152), (CODEX, 155_555), (OLD_CODEX, 155_555)],
)
def test_each_session_gets_what_it_really_used_in_any_order(db, folder, tokens):
    truth = json.loads((SAMPLES / folder / "truth.json").read_text())["by_owner"]
    outputs = {last_id(name): own["output"] for name, own in truth.items()}
    if folder == OLD_CODEX:  # Its truth is by step: the third is the fork's, and 56 the subagent's.
        threads = [path.stem[-36:] for path in sample(folder)]
        outputs = dict(zip(threads, [555 - 54 - 56, 54, 56], strict=True))
    orders = list(permutations(sample(folder)))
    outcomes = []
    for n, order in enumerate(random.Random(6).sample(orders, min(len(orders), 12))):
        ledger = read(Ledger(User.objects.create_user(f"user{n}")), *order, order[0])
        assert ledger.report().total.counts.tokens == tokens
        sessions = ledger.sessions.order_by("name")
        assert {last_id(s.name): s.totals.own.output for s in sessions} == outputs
        outcomes.append(
            [(s.name, s.meter.used, s.model, s.state, ledger.figures(s.name)) for s in sessions]
        )
    assert ledger.total().tokens == tokens
    assert all(outcome == outcomes[0] for outcome in outcomes)


def test_claude_codes_forks_inherit_and_its_subagent_nests(ledger):
    read(ledger, *sample(CLAUDE))
    counts = {name: ledger.figures(name, lambda c: c.requests) for name in (A, B, C)}
    assert counts == {A: (6, 0, 2), B: (1, 4, 0), C: (1, 6, 0)}
    session = ledger.session(A)
    assert (session.meter.used, session.project, session.state) == (19_978, "proj", "idle")
    assert not session.totals.lower_bound
    assert not session.totals.unattributed.tokens
    assert [s.events.filter(type="compaction").count() for s in (session, ledger.session(C))] == [
        1,
        0,
    ]


def test_title_calls_are_unattributed_and_the_long_window_is_known(ledger):
    read(ledger, *sample(INTERACTIVE))
    assert ledger.report().total.unattributed.tokens == 120_152 - 77_850
    assert {s.meter.limit.tokens for s in ledger.sessions} == {1_000_000}
    assert ledger.sessions.get(forked_from=None).meter.used < 5_000


@pytest.mark.parametrize("folder", [CODEX, OLD_CODEX])
def test_codex_gives_its_window_its_fork_and_its_subagent(ledger, folder):
    read(ledger, *sample(folder))
    root, fork = (
        ledger.sessions.get(parent=None, forked_from=None),
        ledger.sessions.exclude(forked_from=None).get(),
    )
    assert ledger.figures(root.name, lambda c: c.requests) == (8, 0, 1)
    assert ledger.figures(fork.name, lambda c: c.requests) == (1, 3, 0)
    assert (root.meter.used, root.meter.limit.tokens, root.meter.limit.origin) == (
        20_060,
        258_400,
        "agent",
    )


@pytest.mark.parametrize(("folder", "position", "requests"), [(CLAUDE, 1, 5), (OLD_CODEX, 1, 4)])
def test_a_fork_whose_origin_is_gone_credits_its_copies_to_the_origin(
    ledger, folder, position, requests
):
    read(ledger, sample(folder)[position])
    fork = ledger.sessions.exclude(forked_from=None).get()
    assert ledger.figures(fork.name, lambda c: c.requests) == (1, requests - 1, 0)
    assert ledger.total().requests == requests


def test_a_codex_thread_that_was_resumed_after_an_upgrade_counts_each_request_once(
    ledger, tmp_path
):
    rows = [json.loads(line) for line in sample(CODEX)[0].read_text().splitlines()]
    older = [
        row
        for row in rows[:27]
        if row["type"] != "token_usage_record" and row.pop("ordinal") is not None
    ]
    read(ledger, written(tmp_path / "rollout.jsonl", *older, *rows[27:]))
    assert ledger.total().tokens == 124_444


def test_an_older_claude_code_is_a_lower_bound_and_its_fork_is_told_by_the_file_name(
    ledger, tmp_path
):
    first = reply("m1", 100, 1, stop=None, output=1)
    empty = reply("x", 0, 2, output=0, model="<synthetic>")
    fork = written(tmp_path / f"{B}.jsonl", first, reply("m2", 200, 5, B))
    read(ledger, fork, written(tmp_path / f"{A}.jsonl", first, first, empty))
    assert (ledger.figures(A), ledger.figures(B)) == ((100, 0, 0), (200, 100, 0))
    assert (ledger.session(A).meter.used, ledger.session(A).totals.lower_bound) == (101, True)
    assert (ledger.report().total.lower_bound, ledger.session(B).totals.lower_bound) == (
        True,
        False,
    )


def test_a_reply_that_is_finished_later_grows_and_stops_being_a_lower_bound(ledger, tmp_path):
    rows = [reply("m1", 100, 1, stop=None, output=1), reply("m1", 100, 2, output=70)]
    assert read(ledger, written(tmp_path / "t.jsonl", rows[0])).session(A).totals.lower_bound
    session = read(ledger, written(tmp_path / "t.jsonl", *rows)).session(A)
    assert (session.meter.used, session.totals.lower_bound, ledger.total().requests) == (
        170,
        False,
        1,
    )


def test_a_compaction_whose_call_is_recorded_nowhere_makes_a_lower_bound(ledger, tmp_path):
    boundary = claude_row("system", 2, subtype="compact_boundary", version="2.1.100")
    read(ledger, written(tmp_path / "t.jsonl", reply("m1", 900, 1), boundary, reply("m2", 90, 3)))
    assert ledger.session(A).totals.lower_bound


@pytest.mark.parametrize("order", [1, -1])
def test_rows_repeated_between_a_parent_and_its_subagent_go_to_who_made_them(
    ledger, tmp_path, order
):
    side = {"isSidechain": True, "agentId": "a1"}
    parents, childs = reply("m1", 100, 1, requestId="r1"), reply("m2", 20, 2, **side)
    replayed = {**parents, **side, "requestId": "r9"}
    paths = [
        written(tmp_path / f"{A}.jsonl", parents, childs),
        written(tmp_path / A / "subagents/workflows/run/agent-a1.jsonl", replayed, childs),
    ]
    read(ledger, *paths[::order])
    assert (ledger.figures(A), ledger.total().requests) == ((100, 0, 20), 2)
    assert [ledger.session(name).meter.used for name in (A, "a1")] == [110, 30]


def test_a_change_of_model_moves_the_limit(ledger, tmp_path):
    long = reply("m1", 100, 1, requestedModel="claude-sonnet-4-5[1m]", model="claude-sonnet-4-5")
    assert read(ledger, written(tmp_path / "t.jsonl", long)).session(A).meter.limit.tokens == 10**6
    read(ledger, written(tmp_path / "t.jsonl", long, reply("m2", 120, 2, model="claude-haiku-4-5")))
    assert ledger.session(A).meter.limit.tokens == 200_000
    assert ledger.session(A).events.filter(mark="switch").count() == 1


@pytest.mark.parametrize("tap_first", [True, False])
def test_a_tap_and_a_watcher_make_one_session_and_the_tap_names_the_model(
    ledger, tmp_path, tap_first
):
    usage = {"input": 100, "output": 10}
    tap = [
        event("open", A, agent="claude-acp", model="default", at="2026-01-01T00:00:00Z"),
        event("state", A, state="working", at="2026-01-01T00:00:01Z"),
        reading(110, 1_000_000, A, at="2026-01-01T00:00:03Z"),
        event("state", A, state="idle", usage=usage, at="2026-01-01T00:00:04Z"),
    ]
    watcher = events_in(written(tmp_path / "t.jsonl", reply("m1", 100, 2)))
    ledger.send(*(tap + watcher if tap_first else watcher + tap))
    session = ledger.sessions.get()
    assert (session.model, session.agent, session.meter.limit.tokens) == (
        "default",
        "claude-acp",
        10**6,
    )
    assert (ledger.total().tokens, session.corrections.count()) == (110, 0)


def test_a_session_that_a_tap_closed_reopens_only_for_a_later_turn(ledger, tmp_path):
    ledger.send(event("open", A, model="default", at="2026-01-01T00:00:00Z"))
    ledger.send(event("close", A, at="2026-01-01T00:00:10Z"))
    rows = [reply("m1", 100, 2), reply("m2", 300, 20)]
    assert read(ledger, written(tmp_path / "t.jsonl", rows[0])).session(A).state == "closed"
    session = read(ledger, written(tmp_path / "t.jsonl", *rows)).session(A)
    assert (session.state, session.meter.used) == ("idle", 310)


@pytest.mark.parametrize("folder", [CLAUDE, INTERACTIVE, CODEX, OLD_CODEX])
def test_no_text_and_no_path_is_sent(folder):
    sent = json.dumps([events_in(path) for path in sample(folder)])
    assert '"proj"' in sent
    for private in ("USE_TOOL", "Answer", "question", "/demo", "stripped", "notes"):
        assert private not in sent


def test_a_helper_call_takes_its_model_from_the_row_before(ledger, tmp_path):
    usage = {"input_tokens": 50, "output_tokens": 5}
    halves = [
        {"sent": {"model": "claude-haiku-4-5"}},
        {"came": {"requestId": None, "usage": usage}},
    ]
    rows = [
        claude_row(
            "attachment",
            n,
            agentId="model-calls",
            uuid=f"u{n}",
            attachment={"type": "model_call", **half},
        )
        for n, half in enumerate(halves)
    ]
    row = read(ledger, written(tmp_path / "calls.jsonl.record", *rows)).session(A).requests.get()
    assert (row.model, row.input, row.context) == ("claude-haiku-4-5", 50, False)


def test_a_session_whose_first_request_fails_is_still_listed(ledger, tmp_path):
    prompt = claude_row("user", 0, permissionMode="default")
    failure = reply("x", 0, 1, output=0, model="<synthetic>", isApiErrorMessage=True)
    meter = read(ledger, written(tmp_path / "t.jsonl", prompt, failure)).session(A).meter
    assert (meter.state, meter.outcome, meter.used) == ("idle", "failed", None)


@pytest.mark.parametrize(("folder", "tokens"), [(CLAUDE, 161_210), (INTERACTIVE, 120_152)])
def test_importing_again_from_a_renamed_machine_adds_nothing(ledger, folder, tokens):
    for source in ("laptop", "laptop.local"):
        ledger.source = source
        assert read(ledger, *sample(folder)).total().tokens == tokens


def test_a_late_compaction_that_two_senders_report_is_listed_once(ledger):
    late = [event("compaction", before=900, at=f"2026-01-01T00:00:0{n}Z") for n in (1, 2)]
    ledger.send(reading(5), *late)
    assert ledger.session().compactions.count() == 1
