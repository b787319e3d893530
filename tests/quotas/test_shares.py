import random

import pytest

from tests.support import reading
from tests.support.quotas import (
    call,
    gauges,
    only,
    opened,
    quota,
    read,
    shares,
    stamp,
    window,
)


def test_a_rise_is_shared_by_cost_and_one_with_no_request_was_spent_elsewhere(api):
    api.send(opened("a"), opened("b", model="claude-haiku-4-5"), read(10, -60, "a"))
    api.send(call(1_000, -50, "a"), call(1_000, -49, "b"), read(18, -40, "a"), read(23, -30, "a"))
    assert shares(api) == {"a": 6, "b": 2, "elsewhere": 15}  # $3 and $1 for a million.
    assert only(api)["before_first_reading"] == 10


def test_requests_that_come_after_the_readings_are_shared_all_the_same(api):
    api.send(read(0, -60), read(8, -40))
    api.send(opened(), call(1_000, -50), call(9_000, -5))
    assert shares(api) == {"s": 8, "elsewhere": 0}


def test_a_window_that_began_in_sight_shares_its_first_figure(api):
    api.send(opened(), call(500, -400), read(70, -399, resets_in=-150))
    api.send(call(500, -90), read(3, -89))
    assert shares(api) == {"s": 3, "elsewhere": 0}


def test_after_weeks_away_the_first_figure_is_nobodys(api):
    api.send(read(5, -30_000, resets_in=-29_900), opened(), call(1_100, -2), read(60, -1))
    assert shares(api) == {"elsewhere": 60}


def test_a_forks_copies_take_no_share(api):
    api.send(opened(), read(0, -60), call(1_000, -50), opened("fork", -45, forked_from="s"))
    api.send(call(1_000, -50) | {"session": "fork"}, call(3_000, -44, "fork"), read(8, -40))
    assert shares(api) == {"fork": 6, "s": 2, "elsewhere": 0}


def test_other_providers_accounts_agents_and_users_take_none(api, api_for, member):
    others = {
        "gpt": {"provider": "openai", "model": "gpt-5"},
        "work": {"account": "work"},
        "keyed": {"agent": "goose"},
    }
    api.send(opened(), read(0, -60), call(1_000, -50), read(8, -40))
    for name, fields in others.items():
        api.send(opened(name, **fields), call(1_000, -50, name))
    api_for(member).send(opened("theirs"), call(1_000, -50, "theirs"))
    assert shares(api) == {"s": 8, "elsewhere": 0}


def test_each_account_is_shared_among_its_own_sessions_and_their_subagents(api):
    api.send(opened("home"), opened("work"), opened("child", parent="work"))
    api.send(*(call(1_000, -50, name) for name in ("home", "work", "child")))
    for name, percent in (("home", 4), ("work", 10)):
        readings = (read(0, -60, name), read(percent, -40, name))
        api.send(*(one | {"account": name} for one in readings))
    assert [shares(api, gauge) for gauge in gauges(api)] == [
        {"home": 4, "elsewhere": 0},
        {"work": 5, "child": 5, "elsewhere": 0},
    ]


def test_a_request_that_its_own_reading_showed_to_be_small_is_not_blamed_for_a_leap(api):
    api.send(opened(), read(10, -60), call(100, -55), read(10, -54), read(40, -5))
    assert shares(api) == {"elsewhere": 40}


def test_with_no_watcher_the_status_lines_costs_stand_in(api):
    def spent(name, at, amount):
        return reading(9, session=name, at=stamp(at), cost={"amount": amount, "currency": "USD"})

    api.send(opened("a"), opened("b"), spent("a", -70, 0), spent("b", -70, 0), read(0, -60, "a"))
    api.send(spent("a", -50, 3), spent("b", -45, 1), read(8, -40, "b"))
    assert shares(api) == {"a": 6, "b": 2, "elsewhere": 0}


def test_a_deleted_sessions_share_goes_elsewhere_and_the_gauge_stands(api):
    api.send(opened(), read(0, -60), call(1_000, -50), read(8, -40))
    api.http.delete(f"/sessions/{api.session()['id']}")
    assert (only(api)["used_percent"], shares(api)) == (8, {"elsewhere": 8})


@pytest.mark.parametrize("seed", range(5))
def test_the_shares_always_add_up_to_the_figure(api, seed):
    luck = random.Random(seed)
    api.send(opened("a"), opened("b", model="unpriced"), opened("c", parent="a"))
    api.send(
        *(call(luck.randrange(1, 9_000), -n - 0.5, luck.choice("abc")) for n in range(0, 60, 2))
    )
    for n in range(60):
        percent = max(n + luck.randint(-5, 5), 0)
        api.send(quota(window(percent), at=n - 60, session=luck.choice(["a", "b", None])))
    found = shares(api)
    assert sum(found.values()) == pytest.approx(only(api)["used_percent"], abs=0.001)
    assert min(found.values()) >= 0
    assert len(found) == 4
