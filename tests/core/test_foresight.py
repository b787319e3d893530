import pytest

from benchmarks import real_turns
from benchmarks.forecast import SHAPES, simulate
from sessions_app.core.forecast import TurnsLeft, turns_left
from sessions_app.core.ladder import Facts
from sessions_app.core.meter import Compacted
from sessions_app.core.server_events import LookedUp
from sessions_app.core.warnings import warnings
from tests.support import event, reading
from tests.support.meters import Meters
from ullage.probes import Conduct

OPEN = event("open", model="a", limit=100_000)


def turns(*fills):
    """Each with a reading halfway, which is no turn of its own."""
    for used in fills:
        yield from (
            event("state", state="working"),
            reading(used - 1),
            reading(used),
            event("state", state="idle"),
        )


def compactions(meters):
    latest = {e.number: e for e in meters.effects if isinstance(e, Compacted)}
    return [(c.before, c.after, "inferred" if c.inferred else "reported") for c in latest.values()]


def test_turns_left_is_withheld_until_the_fourth_turn_and_again_after_a_compaction():
    meters = Meters(OPEN, reading(0), *turns(20_000, 30_000, 40_000))
    assert meters.meter.turns_left is None
    assert meters.feed(*turns(50_000)).meter.turns_left == TurnsLeft(4, 5)
    assert (
        meters.feed(
            event("compaction", after=9_000), *turns(10_000, 11_000, 12_000)
        ).meter.turns_left
        is None
    )
    assert meters.feed(*turns(13_000)).meter.turns_left == TurnsLeft(74, 101)


def test_for_a_sender_without_turns_each_new_reading_is_one():
    meters = Meters(OPEN, *map(reading, (0, 20_000, 20_000, 30_000, 40_000)))
    assert meters.meter.turns_left is None
    assert meters.feed(reading(50_000)).meter.turns_left == TurnsLeft(4, 5)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ([event("configure", limit=None)], None),
        ([event("close")], None),
        ([event("configure", limit=45_000)], TurnsLeft(0, 0)),
        (list(turns(40_000, 30_000, 22_000, 19_000)), None),
    ],
)
def test_turns_left_needs_a_limit_an_open_session_and_growth(more, expected):
    assert Meters(OPEN, *turns(20_000, 30_000, 40_000, 50_000), *more).meter.turns_left == expected


def test_the_range_mostly_holds_on_uneven_growth_without_being_wide():
    held, _, width = simulate(SHAPES["Uneven (log-normal, σ 0.8)"], 100)
    assert held > 0.85
    assert width < 3.5


def test_a_few_small_uneven_turns_do_not_promise_hundreds_more():
    left = turns_left([47_778, 47_907, 48_221, 49_686], 49_686, 167_000)
    assert left.low < 10 < left.high < 100


def test_the_benchmark_scores_each_turn_against_the_turns_that_followed():
    steady = {"agent": "claude-code", "model": "claude-opus-4-5", "agent_size": None}
    steady |= {"fills": list(range(102_000, 163_000, 10_000)), "auto_compacted": True}
    early = steady | {"fills": steady["fills"][:4], "ended_at": 135_000}
    stretches = [steady | {"ended_at": 167_000}, early, early]
    by_habit, observed = (
        real_turns.score(real_turns.until_compaction(stretches, learning=learning))
        for learning in (False, True)
    )
    assert (by_habit.forecasts, by_habit.held, by_habit.sooner) == (6, 4 / 6, 2 / 6)
    assert observed.held == 5 / 6


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([reading(20_000)], [(80_000, 20_000, "inferred")]),
        ([reading(70_000)], []),
        (
            [event("compaction", before=81_000, after=9_000), reading(9_500)],
            [(81_000, 9_000, "reported")],
        ),
        ([event("compaction"), reading(80_000), reading(9_000)], [(80_000, 9_000, "reported")]),
        ([reading(9_000), event("compaction")], [(80_000, 9_000, "reported")]),
        ([event("compaction"), event("compaction", after=9_000)], [(80_000, 9_000, "reported")]),
        (
            [reading(40_000), event("compaction", after=9_000)],
            [(80_000, 40_000, "inferred"), (40_000, 9_000, "reported")],
        ),
        (
            [event("compaction", after=9_000), reading(60_000), reading(8_000)],
            [(80_000, 9_000, "reported"), (60_000, 8_000, "inferred")],
        ),
        (
            [
                event("state", state="working"),
                reading(0),
                event("state", state="idle", outcome="failed"),
            ],
            [],
        ),
    ],
)
def test_each_compaction_is_noted_once_with_how_it_is_known(events, expected):
    assert compactions(Meters(OPEN, reading(80_000), *events)) == expected


def test_a_fork_that_starts_smaller_than_its_origin_has_not_compacted():
    meters = Meters(reading(80_000, session="o"), event("open", forked_from="o"), reading(9_000))
    assert compactions(meters) == []


def test_a_switch_into_a_smaller_window_warns_until_the_session_fits():
    meters = Meters(event("open", model="big"), reading(90_000, 200_000))
    meters.feed(event("configure", model="small", agent_size=32_000))
    assert (
        "The switch to small left 90,000 tokens in a window of 32,000"
        in warnings(meters.meter, Conduct())["too small"]
    )
    meters.feed(reading(20_000), reading(33_000))
    assert warnings(meters.meter, Conduct()) == {}


@pytest.mark.parametrize(
    ("used", "cuts", "warned"), [(4_000, True, True), (3_000, True, False), (4_000, False, False)]
)
def test_fill_at_a_served_limit_warns_only_where_the_server_cuts_silently(used, cuts, warned):
    meter = Meters(reading(used)).signal(LookedUp(Facts(served=4_096))).meter
    assert ("may be cut" in warnings(meter, Conduct(cuts_silently=cuts))) == warned
