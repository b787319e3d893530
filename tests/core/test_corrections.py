import pytest

from sessions_app.core.effects import LookUp
from sessions_app.core.ladder import Facts
from sessions_app.core.server_events import Correction
from tests.support import event, reading
from tests.support.meters import Meters


@pytest.fixture
def meters():
    return Meters(event("open", provider="p", model="a"), reading(100, 128_000))


def answer(meters, tokens=258_400):
    return Correction(meters.meter.epoch, Facts(served=tokens))


def test_in_the_same_epoch_a_new_limit_is_applied_to_the_newest_reading(meters):
    late = answer(meters)
    meters.feed(reading(200, 128_000)).signal(late)
    assert (meters.meter.limit.tokens, meters.meter.used) == (258_400, 200)
    assert meters.verdicts == [("applied", 258_400, None)]


def test_the_same_limit_changes_only_the_origin(meters):
    meters.signal(answer(meters, 128_000))
    assert meters.meter.limit.origin == "served"
    assert meters.verdicts == []


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        ([event("configure", model="b")], "model_changed"),
        ([event("configure", model="b"), event("configure", model="a")], "model_changed"),
        ([event("configure", model="a", model_id="b")], "model_changed"),
        ([event("configure", provider="q")], "provider_changed"),
        ([event("configure", provider="q", model="b")], "provider_changed"),
        ([event("configure", limit=5000)], "override_changed"),
        ([event("configure", limit=5000), event("configure", limit=None)], "override_changed"),
        ([event("close")], "closed"),
        ([event("close"), event("open")], "closed"),
        ([event("configure", provider="q"), event("close")], "closed"),
    ],
)
def test_a_correction_from_an_earlier_epoch_is_dropped(meters, meanwhile, reason):
    late = answer(meters)
    before = meters.feed(*meanwhile).meter
    assert meters.signal(late).meter == before
    assert meters.verdicts == [("dropped", 258_400, reason)]


@pytest.mark.parametrize(
    "harmless",
    [
        event("configure", provider="P", model="a"),
        event("configure", title="t", metadata={"effort": "high"}),
        event("configure", limit=None),
        event("open", provider="p", model="a"),
        event("state", state="working"),
    ],
)
def test_other_changes_leave_the_epoch_alone(meters, harmless):
    late = answer(meters)
    assert meters.feed(harmless).signal(late).meter.limit.tokens == 258_400


def test_a_switch_drops_the_old_window_and_asks_for_the_new(meters):
    meters.signal(answer(meters)).effects.clear()
    meters.feed(event("configure", model="b"))
    assert (meters.meter.limit.origin, meters.meter.used) == ("unknown", 100)
    assert meters.effects == [LookUp()]
