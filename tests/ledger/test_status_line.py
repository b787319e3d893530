"""What Claude Code's status line alone makes of a session's cost, and what the watcher adds."""

import os
from decimal import Decimal

import pytest

from tests.support.transcripts import (
    INTERACTIVE,
    SAMPLES,
    A,
    B,
    events_in,
    reply,
    rows_of,
    sample,
    written,
)
from ullage.sources.claude_code.status_line import Status

STATUSES = rows_of(SAMPLES / INTERACTIVE / "statusline.ndjson")
BEFORE_A_PROMPT, AFTER_A_REPLY, COMPACTED = STATUSES[9], STATUSES[7], STATUSES[8]


def tell(ledger, *statuses):
    for given in statuses:
        ledger.send(*Status(given).events())


def status(like, session, cost, **fields):
    return like | {"session_id": session, "cost": {"total_cost_usd": cost}, **fields}


def dollars(ledger):
    ledger.total()
    total = ledger.report().total
    return total.costs.get("USD"), total.cost_is_partial


def test_a_compactions_cost_counts_and_its_zero_is_not_the_fill(ledger):
    tell(ledger, *STATUSES)
    assert dollars(ledger) == (Decimal("0.055188"), False)
    assert ledger.session(COMPACTED["session_id"]).meter.used == 15_570


def test_the_watcher_adds_nothing_to_that(ledger):
    tell(ledger, *STATUSES)
    for path in sample(INTERACTIVE):
        ledger.send(*events_in(path))
    assert dollars(ledger) == (Decimal("0.055188"), False)


@pytest.mark.parametrize(
    "start",
    [
        BEFORE_A_PROMPT,
        BEFORE_A_PROMPT | {"prompt_id": None, "version": None},
        BEFORE_A_PROMPT | {"context_window": COMPACTED["context_window"]},
        STATUSES[0],
    ],
)
def test_a_fork_does_not_count_its_origins_cost_and_may_be_a_resume(ledger, tmp_path, start):
    tell(ledger, status(AFTER_A_REPLY, A, 5), status(start, B, 5), status(AFTER_A_REPLY, B, 7))
    assert dollars(ledger) == (7, True)
    assert ledger.session(B).totals.cost_is_partial

    rows = reply("m", 9, 1, B, requestSessionId=A), reply("n", 9, 2, B)
    ledger.send(*events_in(written(tmp_path / f"{B}.jsonl", *rows)))
    assert not ledger.session(B).totals.cost_is_partial
    assert dollars(ledger)[1] is False


def test_a_known_session_that_is_resumed_counts_what_was_missed(ledger):
    tell(ledger, status(AFTER_A_REPLY, A, 3), status(BEFORE_A_PROMPT, A, 5))
    tell(ledger, status(AFTER_A_REPLY, A, 7))
    assert dollars(ledger) == (7, False)


@pytest.mark.parametrize(
    ("first_reply", "expected"),
    [
        (reply("m", 9, 1, B, requestSessionId=A), (1, True)),
        (reply("m", 9, 1, A), (1, True)),
        (reply("m", 9, 1, B), (7, False)),
    ],
)
def test_a_fork_whose_start_was_missed_is_told_by_its_file(ledger, tmp_path, first_reply, expected):
    path = str(written(tmp_path / "t.jsonl", {"type": "user", "said": "assistant"}, first_reply))
    tell(ledger, *(status(AFTER_A_REPLY, B, cost, transcript_path=path) for cost in (6, 7)))
    assert dollars(ledger) == expected


def test_a_file_that_cannot_be_read_loses_no_cost(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "cut").write_bytes(b'{"type": "assistant", "\xff')
    for name in ("pipe", "cut", "missing", "", "\0", "x" * 5000):
        given = status(AFTER_A_REPLY, A, 2, transcript_path=f"{tmp_path}/{name}")
        assert Status(given).events()[1]["cost"] == {
            "amount": 2,
            "currency": "USD",
            "whole_session": True,
        }
