from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.alerts.sweep import take_steps
from sessions_app.ledger.analysis import Analysis
from sessions_app.models import Alert, AlertRules
from tests.support import DATA, event
from tests.support.contents import START, cached, call, misses_of, sized
from tests.support.ledger import working
from tests.support.stores import stored_events

WRITTEN = cached("a", 0, 0, 100_000)


@pytest.mark.parametrize(
    ("second", "fields", "cause", "cost"),
    [
        (301, {}, "expired", 0.345),
        (299, {}, "unknown", 0.345),
        (400, {"started_at": "2026-01-01T00:04:00Z"}, "unknown", 0.345),
        (301, {"cache_write_1h": 101_000}, "expired", 0.57),
        (301, {"miss_cause": "tools_changed"}, "tools_changed", 0.345),
        (301, {"miss_cause": "unavailable"}, "expired", 0.345),
        (301, {"model": "claude-haiku-4-5"}, "model_changed", 0.115),
        (10, {"model": "nobody-prices-this"}, "model_changed", None),
    ],
)
def test_a_miss_has_a_cause_and_costs_what_reading_would_have_saved(
    ledger, second, fields, cause, cost
):
    ledger.send(WRITTEN, cached("b", second, 0, 101_000, **fields))
    assert misses_of(ledger) == [("b", 100_000, cause, cost)]


@pytest.mark.parametrize(
    ("left", "read", "is_miss"),
    [
        (100_000, 95_001, False),
        (100_000, 95_000, True),
        (10_000, 8_001, False),
        (10_000, 8_000, True),
    ],
)
def test_it_takes_2000_tokens_and_five_percent(ledger, left, read, is_miss):
    ledger.send(cached("a", 0, 0, left), cached("b", 1, read, left - read + 500))
    assert len(misses_of(ledger)) == is_miss


def test_the_life_is_counted_from_the_earlier_requests_start(ledger):
    slow = cached("a", 200, 0, 100_000, started_at=START.isoformat())
    ledger.send(slow, cached("b", 310, 0, 101_000))
    assert misses_of(ledger)[0][2] == "expired"


def test_side_calls_subagents_and_servers_without_a_cache_miss_nothing(ledger):
    ledger.send(WRITTEN, cached("title", 1, 0, 5_000, context=False), cached("b", 2, 100_000, 10))
    ledger.send(event("open", "sub", parent="s"), cached("c", 3, 0, 9_000, session="sub"))
    ledger.send(*(call(f"l{n}", 9_000 + n, n, session="local") for n in range(3)))
    assert [misses_of(ledger, name) for name in ("s", "sub", "local")] == [[], [], []]


def test_a_changed_system_prompt_is_no_compaction(ledger):
    def prompt(key):
        return sized("baseline", 500, part="system_prompt", id=key)

    ledger.send(cached("a", 0, 0, 50_000, prompt("old")))
    ledger.send(cached("b", 1, 0, 50_100, prompt("new"), cleared=["old"]))
    assert misses_of(ledger)[0][2] == "unknown"


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        (
            "claude_code",
            {"msg_q004": "unknown", "msg_q007": "model_changed", "msg_q009": "compaction"},
        ),
        ("codex", {"resp_q005": "unknown"}),
    ],
)
def test_recorded_misses(ledger, agent, expected):
    session = ledger.send(*stored_events(DATA / "quotas" / agent)).sessions.get(parent=None)
    assert {key: cause for key, _, cause, _ in misses_of(ledger, session.name)} == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, (300, 0.03, 0.375)),
        ({"cache_life": None, "cache_write_1h": 100_000}, (3_600, 0.03, 0.6)),
        ({"model": "nobody-prices-this"}, (300, None, None)),
        ({"cache_life": None}, None),
    ],
)
def test_the_countdown_needs_a_known_life(ledger, fields, expected):
    warmth = Analysis(ledger.send(WRITTEN | fields).session()).warmth
    costs = warmth and [cost and cost / 1e12 for cost in (warmth.warm_cost, warmth.cold_cost)]
    assert (warmth and ((warmth.until - START).total_seconds(), *costs)) == expected


@pytest.mark.parametrize(
    "change", [event("compaction"), event("configure", model="claude-opus-4-5")]
)
def test_a_cache_that_will_not_be_read_again_has_no_countdown(ledger, change):
    ledger.send(event("open", model="claude-sonnet-4-6", at=START.isoformat()), WRITTEN)
    assert Analysis(ledger.session()).warmth
    assert Analysis(ledger.send(change).session()).warmth is None


@pytest.mark.parametrize(("least", "alerts"), [(None, 0), ("0.30", 1), ("0.40", 0)])
def test_a_costly_cache_alerts_once_in_its_last_minute(api, least, alerts):
    def sweep(seconds):
        with working(now + timedelta(seconds=seconds)) as work:
            take_steps(work)
        return Alert.objects.filter(kind="cache").count()

    AlertRules.objects.update_or_create(pk=1, defaults={"cold_cost": least})
    api.send(cached("a", 0, 0, 100_000, start=(now := timezone.now())))
    api.get("/usage/cache-misses")  # There is no server to analyse it by itself.
    assert api.session()["cache"]["cold_cost"] == "0.375"
    assert [sweep(seconds) for seconds in (200, 250, 260, 400)] == [0, alerts, alerts, alerts]
