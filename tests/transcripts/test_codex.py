"""Each Codex request counts once, whichever of its two accounts a file holds."""

import random

import pytest

from tests.support.transcripts import (
    CODEX,
    OLD_CODEX,
    events_in,
    events_row_by_row,
    of_type,
    report,
    rows_of,
    sample,
    written,
)
from ullage.sources.agents import start_reading


def kind(row):
    return row["payload"].get("type") if row["type"] == "event_msg" else row["type"]


def spent(path):
    return [call["input"] for call in of_type("request", events_in(path))]


def test_numbered_rows_count_without_records_and_keep_their_keys(tmp_path):
    parent, child = report("codex-ordinal-no-records")
    assert (spent(parent), spent(child)) == ([20_000, 22_000], [9000])
    bare = [{k: v for k, v in row.items() if k != "ordinal"} for row in rows_of(parent)]
    assert events_in(written(tmp_path / parent.name, *bare)) == events_in(parent)


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_and_order_of_records_and_counts_gives_the_true_total(ledger, tmp_path, seed):
    luck, source = random.Random(seed), sample(CODEX)[0]
    rows, record = [], None
    for row in rows_of(source):
        if kind(row) == "token_usage_record":
            record = row
        elif kind(row) == "token_count" and record:
            rows += luck.choice([[record, row], [row, record], [row], [row, row, record, row]])
            record = None
        else:
            rows.append(row)
    path = tmp_path / source.name
    ledger.send(*events_row_by_row(path, rows))
    assert ledger.total().tokens == 124_444
    assert ledger.send(*events_in(path)).total().requests == len(spent(path)) == 8


def test_a_record_without_a_count_does_not_hide_the_next_count(tmp_path):
    rows = [row for row in rows_of(sample(CODEX)[0])[:18] if row["ordinal"] not in (12, 15)]
    assert spent(written(tmp_path / "t.jsonl", *rows)) == [11_000, 12_000]


@pytest.mark.parametrize("position", [1, 2])
def test_a_subagent_that_restates_its_parents_last_count_does_not_spend_it(tmp_path, position):
    parent, child = map(rows_of, report("codex-ordinal-no-records"))
    del child[1]
    assert spent(written(tmp_path / "t.jsonl", *child)) == [9000]
    child.insert(position, parent[4])
    assert spent(written(tmp_path / "t.jsonl", *child)) == [9000]


def test_nor_does_a_fork_after_its_first_prompt(tmp_path):
    origin, fork = map(rows_of, sample(CODEX)[:2])
    fork.insert([row["ordinal"] for row in fork].index(32) + 1, origin[25])
    assert spent(written(tmp_path / "t.jsonl", *fork)) == [14_000]


@pytest.mark.parametrize(
    ("settings", "context", "tier"),
    [
        ({"service_tier": "priority"}, {}, "priority"),
        ({"service_tier": "fast"}, {}, "priority"),
        ({"service_tier": "default"}, {}, None),
        ({}, {}, None),
        ({}, {"service_tier": "flex"}, "flex"),
        ({"service_tier": "priority"}, {"service_tier": None}, None),
    ],
)
def test_a_request_has_the_tier_that_was_last_chosen(tmp_path, settings, context, tier):
    rows = rows_of(*report("codex-priority"))
    rows.insert(2, rows[1] | {"payload": rows[1]["payload"] | {"thread_settings": settings}})
    rows[4]["payload"] |= context
    (call,) = of_type("request", events_in(written(tmp_path / "t.jsonl", *rows)))
    assert call.get("tier") == tier


def test_an_older_subagent_restores_every_count_that_it_copied():
    (copied,) = of_type("aggregate", events_in(sample(OLD_CODEX)[2]))
    assert [call["input"] for call in copied["requests"]][:3] == [11_000, 12_000, 13_000]


def zeroed(value):
    if isinstance(value, dict):
        return {name: zeroed(one) for name, one in value.items()}
    return 0 if isinstance(value, int) else value


def complaints(path):
    problems = []
    events = [e for some in start_reading(path).read(path, problems.append) for e in some]
    assert of_type("request", events) == []
    return [problem.startswith(f"{path}: it has replies but no") for problem in problems]


@pytest.mark.parametrize(
    "emptied", [lambda info: None, zeroed, lambda info: {"model_context_window": 258_400}]
)
@pytest.mark.parametrize(
    "path", [*sample(CODEX), *sample(OLD_CODEX), *report("codex-ordinal-no-records")]
)
def test_a_rollout_whose_counts_have_no_figures_is_named(tmp_path, path, emptied):
    rows = rows_of(path)
    for row in rows:
        if name := {"token_count": "info", "token_usage_record": "usage"}.get(kind(row)):
            row["payload"][name] = emptied(row["payload"][name])
    assert complaints(written(tmp_path / path.name, *rows)) == [True]


COUNT, SAID, DONE = ({"type": name} for name in ("token_count", "agent_message", "task_complete"))


@pytest.mark.parametrize(
    ("turn", "is_error"),
    [
        ([DONE | {"last_agent_message": "Done."}], True),
        ([{"type": "item_completed", "item": {"type": "AgentMessage"}}, DONE], True),
        ([SAID, COUNT, {"type": "turn_aborted"}], True),
        ([SAID, COUNT, DONE | {"error": {"message": "No."}}], True),
        ([COUNT, SAID, {"type": "turn_aborted"}], False),
        ([COUNT, DONE | {"error": {"message": "No."}}], False),
        ([COUNT, {"type": "error"}, DONE], False),
        ([COUNT], False),
        ([DONE], False),
    ],
)
def test_only_a_reply_that_was_finished_is_owed_its_counts(tmp_path, turn, is_error):
    path = report("codex-ordinal-no-records")[0]
    begun = rows_of(path)[:3]
    rows = [begun[1] | {"payload": payload} for payload in turn]
    assert complaints(written(tmp_path / path.name, *begun, *rows)) == [True] * is_error
