import json
import random

import pytest

from sessions_app.core.ledger import Counts
from tests.support import DATA, event
from tests.support.ledger import request
from tests.support.meters import stamp
from ullage.commands import importer

STATES = DATA / "run-states"


def truth(folder):
    return json.loads((STATES / folder / "truth.json").read_text())


def saved(session, named, entries=None, totals=None):
    """`named` maps ids to input tokens, and `entries` lists the counter's input tokens."""
    counted = entries or [totals]
    return event(
        "aggregate",
        session,
        requests=[{"request": key, "input": n, "output": 1} for key, n in named.items()],
        entries=[{"input": n, "output": 1} for n in entries or []],
        totals={"requests": len(counted), "input": sum(counted), "output": len(counted)},
    )


def as_reported_live(folder):
    for call in truth(folder)["ledger"]:
        counts = {name: call[name] for name in ("input", "output", "cache_read", "cache_write")}
        nested = call["model"] == "gpt-5-mini"
        session = "inner" if nested else "outer"
        opened = event("open", session, parent="outer" if nested else None)
        yield [
            opened,
            event("request", session, request=call["id"], **counts, reasoning=call["reasoning"]),
        ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("live", [False, True], ids=["alone", "with-live-reports"])
@pytest.mark.parametrize("folder", ["openai_agents_py", "openai_agents_js"])
def test_any_order_twice_or_with_live_reports_gives_the_true_totals(ledger, folder, live, seed):
    frames = importer.gather([STATES / folder]).runs * 2
    frames += as_reported_live(folder) if live else []
    random.Random(seed).shuffle(frames)
    for frame in frames:
        ledger.send(*frame)
    assert ledger.total() == Counts(**truth(folder)["total"])
    assert ledger.report().total.unattributed.requests == (0 if live else 1)


def test_checkpoints_become_forks_of_the_run_that_they_share(ledger):
    for run in importer.gather([STATES / "openai_agents_py"]).runs:
        ledger.send(*run)
    assert ledger.figures("run/resp_mock002") == (12_000, 0, 0)
    assert ledger.figures("run/resp_mock004") == (14_000, 12_000, 0)
    assert ledger.figures("run/resp_mock006") == (16_000, 0, 17_000)


def test_unattributed_usage_shrinks_as_its_requests_become_known(ledger):
    ledger.send(saved("s", {"a": 1, "d": 4000}, entries=[1, 20, 300, 4000]))
    assert ledger.session().totals.unattributed == Counts(2, 320, 2)
    ledger.send(request("b", 20, "inner"), request("stranger", 300, "unrelated"))
    ledger.send(event("open", "inner", parent="s"))
    assert ledger.figures() == (4301, 0, 20)
    assert ledger.total().input == 4321 + 300


def test_checkpoints_that_share_a_finished_nested_run_count_it_once(ledger):
    ledger.send(saved("x", {"a": 1, "x": 300}, entries=[1, 20, 300]))
    ledger.send(saved("y", {"a": 1, "y": 4000}, entries=[1, 20, 4000]))
    assert ledger.total() == Counts(4, 4321, 4)


def test_a_call_made_after_a_run_was_saved_is_not_taken_for_one_in_it(ledger):
    ledger.send(saved("s", {"real": 50}, entries=[50]))
    assert ledger.send(request("span", 50, provisional=True)).total().requests == 2


def test_calls_that_all_have_the_same_counts_are_still_counted_once(ledger):
    ledger.send(saved("paused", {"a": 5}, entries=[5, 5]))
    ledger.send(event("open", "inner", parent="paused"), request("b", 5, "inner"))
    assert ledger.send(saved("done", {"a": 5, "d": 5}, entries=[5] * 4)).total().requests == 4


def test_what_a_shared_counter_held_before_the_run_is_not_claimed(ledger):
    assert ledger.send(saved("s", {"a": 1}, entries=[999, 1])).total() == Counts(1, 1, 1)


def test_a_counter_with_no_entries_is_one_lump_that_shrinks_too(ledger):
    ledger.send(saved("s", {"a": 1}, totals=321), saved("s", {"a": 1, "b": 4000}, totals=4321))
    assert ledger.total().input == 4321
    ledger.send(event("open", "inner", parent="s"), request("c", 20, "inner"))
    assert (ledger.total().input, ledger.session().totals.unattributed.input) == (4321, 300)


@pytest.mark.parametrize("live_first", [True, False])
def test_a_call_reported_without_its_real_id_is_recognised_by_its_counts(ledger, live_first):
    live = request("span-1", 50, provisional=True, at=stamp(0))
    frames = [live, saved("imported", {"real": 50}, entries=[50])]
    for frame in (frames if live_first else frames[::-1]) * 2:
        ledger.send(frame)
    ledger.send(request("span-2", 50, provisional=True))
    assert ledger.total() == Counts(2, 100, 2)
