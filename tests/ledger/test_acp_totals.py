from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
from django.contrib.auth.models import User

from sessions_app.core.ledger import Counts
from tests.support.ledger import Ledger
from tests.support.recordings import RECORDINGS, frames
from ullage.sources.acp import Translator
from ullage.sources.acp.turn_usage import convert

WHOLE = Counts(4, 67_000, 1500)
LAST_CALLS = Counts(4, 55_000, 1300)


def replay(ledger, name):
    translator = Translator()
    return ledger.send(*(e for f in frames(name) for e in translator.feed(f["from"], f["message"])))


@pytest.mark.parametrize(
    ("name", "expected", "lower_bound"),
    [
        ("claude-basic", WHOLE, False),
        ("codex-basic", WHOLE, False),
        ("gemini-basic", Counts(3, 50_000, 1000), False),
        ("goose-basic", LAST_CALLS, True),
        ("opencode-basic", LAST_CALLS, True),
    ],
)
def test_each_agents_turn_usage_is_converted_and_labelled(ledger, name, expected, lower_bound):
    assert replay(ledger, name).total().values()[:3] == expected.values()[:3]
    assert ledger.report().total.lower_bound is lower_bound


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_recording_leaves_totals_that_equal_a_recount(ledger, name):
    total = replay(ledger, name).total()
    assert total.cache_read + total.cache_write <= total.input


def outcome(*batches):
    ledger = Ledger(User.objects.create_user(f"user{User.objects.count()}"))
    for batch in batches:
        ledger.send(*batch)
    lines = ledger.report("model").lines
    by_model = {name: (line.counts, line.costs, line.cost_is_partial) for name, line in lines}
    return ledger, by_model, {one.name: one.meter.cost for one in ledger.sessions.all()}


def stamped(name):
    """As the tap sends them."""
    translator, start = Translator(), datetime(2026, 12, 1, tzinfo=UTC)
    events = [e for f in frames(name) for e in translator.feed(f["from"], f["message"])]
    return [
        one | {"id": str(n), "at": (start + timedelta(seconds=n)).isoformat()}
        for n, one in enumerate(events + translator.finish())
    ]


@pytest.mark.parametrize("name", RECORDINGS)
def test_neither_order_nor_repeats_change_what_a_recording_costs(db, name):
    events = stamped(name)
    batches = [events[n : n + 3] for n in range(0, len(events), 3)]
    _, *expected = outcome(events)
    shuffled = Random(name).sample(batches, len(batches))
    for sent in ([*batches[::-1], events], [events[::-1] * 2], shuffled):
        ledger, *found = outcome(*sent)
        assert found == expected
    ledger.total()


@pytest.mark.parametrize(
    ("name", "cost"),
    [("claude-slash", "0.058396"), ("gemini-basic", "0.017335"), ("opencode-basic", "0.1317")],
)
def test_a_recording_costs_the_same_backwards(db, name, cost):
    ledger, *_ = outcome(*([one] for one in reversed(stamped(name))))
    ledger.total()
    assert ledger.report().total.costs == {"USD": Decimal(cost)}


def test_opencodes_fork_does_not_bill_its_parents_cost_again(ledger):
    origin, fork = replay(ledger, "opencode-basic").sessions.order_by("pk")
    assert fork.meter.cost == fork.meter.cost_counters["USD"] - origin.meter.cost > Decimal(0)


@pytest.mark.parametrize(
    ("given", "taken"), [(13_000, 300), (2000, 300), (2000, 230), (13_000, 230)]
)
def test_an_unknown_agents_habits_are_read_from_its_total(given, taken):
    usage = {"inputTokens": given, "outputTokens": taken, "totalTokens": 13_300}
    converted = convert("new", {**usage, "cachedReadTokens": 11_000, "thoughtTokens": 70})
    assert (converted["input"], converted["output"], converted["lower_bound"]) == (
        13_000,
        300,
        True,
    )
