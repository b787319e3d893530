from decimal import Decimal

import pytest

from sessions_app.core.server_events import SenderVanished
from tests.support import event, reading
from tests.support.meters import Meters, stamp
from ullage.events import InvalidEvent

WORKING = event("state", state="working")
OLD, NEW = 200_000, 64_000


def idle(outcome="completed"):
    return event("state", state="idle", outcome=outcome)


def usd(amount):
    return {"amount": amount, "currency": "USD"}


@pytest.fixture
def meters():
    return Meters(event("open", provider="p", model="a"), WORKING, reading(100, OLD), idle())


@pytest.fixture
def switched(meters):
    return meters.feed(event("configure", model="b"))


def test_rule_1_a_stale_size_does_not_cost_the_tokens_beside_it(switched):
    meter = switched.feed(reading(500, OLD, cost=usd(2))).meter
    assert (meter.agent_size, meter.used, meter.cost) == (None, 500, 2)


def test_rule_2_a_suspect_size_is_recorded_once_and_another_accepted_at_once(switched):
    switched.feed(reading(1, OLD), reading(2, NEW), reading(3, OLD))
    assert switched.meter.agent_size == NEW
    assert switched.verdicts == [("dropped", OLD, "model_changed")]


def test_rule_2_suspicion_lasts_across_further_switches(switched):
    switched.feed(reading(1, NEW), event("configure", model="c"), reading(2, OLD), reading(3, NEW))
    assert switched.meter.agent_size is None


def test_rule_2_a_whole_turn_on_the_new_model_confirms_a_shared_window(switched):
    assert switched.feed(WORKING, reading(1, OLD), reading(2, OLD)).meter.agent_size is None
    assert switched.feed(idle()).meter.agent_size == OLD


@pytest.mark.parametrize(
    "events",
    [
        [WORKING, event("configure", model="c"), reading(1, OLD), idle()],
        [WORKING, reading(1, OLD), idle("cancelled")],
        [WORKING, reading(1, OLD), idle("failed")],
        [reading(1, OLD), WORKING, idle()],
    ],
)
def test_rule_2_no_other_turn_ends_the_suspicion(switched, events):
    assert switched.feed(*events, reading(2, OLD)).meter.agent_size is None


def test_rule_2_without_turns_a_second_reading_confirms():
    meters = Meters(event("open", model="a"), reading(1, OLD), event("configure", model="b"))
    assert meters.feed(reading(5, OLD), reading(5, OLD)).meter.agent_size is None
    assert meters.feed(reading(6, OLD)).meter.agent_size == OLD


def test_rule_2_learning_the_models_name_is_no_switch():
    assert Meters(reading(1, OLD), event("open", model="a")).meter.agent_size == OLD


@pytest.mark.parametrize(
    ("names", "reason"),
    [({"model": "z"}, "model_changed"), ({"provider": "z"}, "provider_changed")],
)
def test_rule_3_a_reading_for_another_model_switches_nothing(meters, names, reason):
    meter = meters.feed(reading(7, NEW, **names)).meter
    assert (meter.provider, meter.model, meter.agent_size, meter.used) == ("p", "a", OLD, 7)
    assert meters.verdicts == [("dropped", NEW, reason)]


def test_rule_3_a_reading_that_names_what_changed_needs_no_guessing(switched):
    assert switched.feed(reading(1, OLD, provider="p")).meter.agent_size is None
    assert switched.feed(reading(1, OLD, model="b")).meter.agent_size == OLD


def test_rule_3_a_resolved_id_is_never_compared_with_the_alias(meters):
    meter = meters.feed(reading(1, NEW, resolved_model="claude-haiku-4-5")).meter
    assert (meter.model, meter.resolved_model, meter.agent_size) == ("a", "claude-haiku-4-5", NEW)


def test_rule_4_a_closed_meter_is_frozen_but_its_cost_counts(meters):
    meter = meters.feed(event("close"), WORKING, reading(9, NEW, cost=usd(3))).meter
    assert (meter.state, meter.used, meter.agent_size, meter.cost) == ("closed", 100, OLD, 3)
    assert meters.feed(event("open"), reading(9)).meter.used == 9


@pytest.mark.parametrize(
    ("outcome", "used"), [("completed", 0), ("cancelled", 100), ("failed", 100)]
)
def test_rule_5_a_zero_inside_a_turn_waits_for_its_end(meters, outcome, used):
    assert meters.feed(WORKING, reading(0)).meter.used == 100
    assert meters.feed(idle(outcome)).meter.used == used


def test_rule_5_a_later_reading_replaces_the_zero(meters):
    assert meters.feed(WORKING, reading(0), reading(40), idle()).meter.used == 40


def test_rule_5_a_fork_starts_with_its_parents_fill(meters):
    meters.feed(event("open", "fork", forked_from="s"), reading(0, OLD, "fork"))
    assert (meters.all["fork"].used, meters.all["fork"].model) == (100, "a")


def test_rule_6_an_older_reading_does_not_move_the_meter():
    meters = Meters(reading(2, OLD, at=stamp(20), cost=usd(5)))
    meter = meters.feed(reading(1, NEW, at=stamp(10), cost=usd(4))).meter
    assert (meter.used, meter.agent_size, meter.cost) == (2, OLD, 5)


def test_a_timestamp_from_the_future_does_not_freeze_the_meter():
    meters = Meters(reading(1, at="2099-01-01T00:00:00Z"))
    assert meters.feed(reading(2, at=stamp(0))).meter.used == 2


def test_a_close_delivered_late_does_not_close_a_reopened_session():
    meters = Meters(event("open", model="b", at=stamp(30)))
    meters.feed(event("open", model="a", project="web", at=stamp(10)), event("close", at=stamp(20)))
    assert (meters.meter.state, meters.meter.model, meters.meter.project) == ("idle", "b", "web")


def test_a_late_configure_is_not_lost_to_a_newer_turn_and_keeps_its_metadata():
    meters = Meters(event("open", model="a", at=stamp(0)), {**WORKING, "at": stamp(20)})
    meters.feed(event("configure", model="b", metadata={"x": 2}, at=stamp(10)))
    meters.feed(event("configure", model="c", metadata={"x": 1, "y": 1}, at=stamp(5)))
    assert (meters.meter.model, meters.meter.metadata) == ("b", {"x": 2, "y": 1})


def test_loading_a_session_ends_the_turn_of_a_sender_that_vanished(meters):
    meters.feed(WORKING, event("state", state="waiting")).signal(SenderVanished())
    assert meters.feed(event("open")).meter.state == "idle"


def test_a_compactions_result_outlasts_a_zero_before_it(meters):
    meters.feed(WORKING, reading(0), event("compaction", after=50), idle())
    assert meters.meter.used == 50


def test_cost_is_the_sum_of_a_counters_rises():
    amounts = (0.1, 0.30000000000000004, 0.05, 0.15)
    meters = Meters(*(reading(1, cost=usd(amount)) for amount in amounts), reading(2))
    assert meters.meter.cost == Decimal("0.45")


def test_currencies_are_never_added_together():
    meters = Meters(reading(1, cost=usd(1)), reading(1, cost={"amount": 7, "currency": "credits"}))
    assert meters.meter.costs == {"USD": 1, "credits": 7}


@pytest.mark.parametrize(("agent", "cost"), [("OpenCode", 1), ("goose", 4)])
def test_a_forks_counter_starts_where_its_agent_starts_it(agent, cost):
    meters = Meters(event("open", agent=agent), reading(1, cost=usd(3)))
    meters.feed(event("open", "fork", forked_from="s"), reading(1, None, "fork", cost=usd(4)))
    assert meters.all["fork"].cost == cost


def test_only_a_session_in_mid_turn_is_disconnected_and_any_news_ends_that(meters):
    assert meters.signal(SenderVanished()).meter.state == "idle"
    assert meters.feed(WORKING).signal(SenderVanished()).meter.state == "disconnected"
    assert meters.feed(reading(5)).meter.state == "working"


def test_metadata_cannot_grow_without_bound():
    meters = Meters(event("open", metadata={"a": "x" * 10_000}))
    with pytest.raises(InvalidEvent, match="once merged, larger than"):
        meters.feed(event("configure", metadata={"b": "x" * 10_000}))
    assert list(meters.meter.metadata) == ["a"]
