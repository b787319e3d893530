"""A request costs the same work however many came before it, and the totals stay exact."""

import cProfile
import pstats
import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import event, reading
from tests.support.ledger import request

START = datetime(2026, 3, 1, tzinfo=UTC)


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def call(session, n, tokens=100):
    return request(f"{session}-{n}", tokens, session, model="gpt-5", at=at(10 * n))


def saved_run(session, **fields):
    first = {"request": f"{session}-0", "input": 100, "output": 1}
    return event("aggregate", session, requests=[first], **fields)


def cost(session, amount, seconds):
    return reading(5, None, session, cost={"amount": amount, "currency": "USD"}, at=at(seconds))


def usage(session, tokens, seconds):
    return event(
        "state", session, state="idle", usage={"input": tokens, "output": 1}, at=at(seconds)
    )


TOTALS = {"requests": 2, "input": 177, "output": 2}
ENTRIES = [{"input": 100, "output": 1}, {"input": 77, "output": 1}]
OTHER_ACCOUNTS = {
    "a saved total": lambda s, n: [saved_run(s, totals=TOTALS)],
    "a saved list": lambda s, n: [saved_run(s, totals=TOTALS, entries=ENTRIES)],
    "a counter": lambda s, n: [event("aggregate", s, since=at(0), totals=TOTALS, at=at(10 * n))],
    "a cost": lambda s, n: [cost(s, 1, 10 * n)],
    "usage with no turn's start": lambda s, n: [usage(s, 150, 10 * k + 1) for k in range(n + 1)],
}


@pytest.mark.parametrize("others", OTHER_ACCOUNTS.values(), ids=list(OTHER_ACCOUNTS))
def test_the_work_for_a_request_does_not_grow_with_its_session(ledger, others):
    def function_calls(session, size):
        ledger.send(*(call(session, n) for n in range(size)), *others(session, size - 1))
        ledger.send(call(session, size), call(session, size + 1))
        with cProfile.Profile() as profile:
            ledger.send(call(session, size + 2))
        return pstats.Stats(profile).total_calls

    short = function_calls("short", 10)
    assert function_calls("long", 400) < 1.1 * short
    assert ledger.total().input >= 416 * 100


def test_a_late_subagent_request_still_shrinks_a_saved_runs_share(ledger):
    totals = {"requests": 4, "input": 677, "output": 4}
    ledger.send(saved_run("s", totals=totals, entries=ENTRIES), event("open", "sub", parent="s"))
    shares = []
    for late in (call("s", 5, 60), call("sub", 1, 77), call("sub", 2, 200)):
        shares.append(ledger.send(late).session().totals.unattributed.input)
    assert shares == [577, 500, 300]
    assert ledger.total().input == 737


@pytest.mark.parametrize("seed", range(4))
def test_a_sender_that_marks_no_turns_is_exact_event_by_event(ledger, seed):
    """The writer reads only the last few reports, where `total` recounts the whole session."""
    luck, events = random.Random(seed), []
    for n in range(24):
        events.append(call("s", n, luck.choice([100, 5_000])))
        if luck.random() < 0.5:
            events.append(cost("s", (n + 1) / 100, 10 * n + luck.choice([-1, 1, 7])))
        if n > 4 * seed and luck.random() < 0.4:
            events.append(usage("s", luck.choice([90, 20_000]), 10 * n + 2))
    for one in events:
        ledger.send(one)
    assert ledger.total().requests == 24
