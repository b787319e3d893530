import random

import pytest

from sessions_app.models import Quota, QuotaReading
from tests.support import eventually
from tests.support.junk import mangled
from tests.support.quotas import gauges, minutes_of, moment, only, quota, read, window
from ullage import Reporter


def test_a_reading_needs_no_session_and_makes_none(api):
    api.send(quota(window(42.5), at=-3))
    wanted = {"provider": "anthropic", "account": None, "minutes": 300, "scope": None}
    wanted |= {"used_percent": 42.5, "runs_out": None, "sessions": [], "elsewhere": 42.5}
    assert wanted.items() <= (gauge := only(api)).items()
    assert (minutes_of(gauge["resets_at"]), minutes_of(gauge["as_of"])) == (200, -3)
    assert api.get("/sessions")["items"] == []


def test_machines_share_a_gauge_and_providers_accounts_lengths_and_scopes_do_not(api):
    api.send(quota(window(10), window(1, 10_080), window(2, scope="opus"), at=-2))
    api.send(quota(window(11), provider="Anthropic"), source="desktop")
    api.send(quota(window(3), account="work"), quota(window(4), provider="openai"))
    assert [(one["label"], one["used_percent"]) for one in gauges(api)] == [
        ("Claude 5-hour", 11),
        ("Claude weekly", 1),
        ("Claude 5-hour opus", 2),
        ("Claude (work) 5-hour", 3),
        ("ChatGPT 5-hour", 4),
    ]


def test_an_idle_sessions_old_figure_lowers_nothing_and_is_no_news(api):
    api.send(read(20, -30, "idle"), read(50, -10, "busy"), read(20, -1, "idle"))
    assert (only(api)["used_percent"], minutes_of(only(api)["as_of"])) == (50, -10)


def test_a_fall_counts_where_one_session_saw_both_and_a_repeat_does_not_undo_it(api):
    api.send(read(60, -30, "idle"), read(60, -20), read(5, -10), read(60, -1, "idle"))
    assert only(api)["used_percent"] == 5


def test_a_lower_figure_that_keeps_rising_puts_the_gauge_in_doubt(api):
    api.send(read(80, -60, "old"), read(2, -20, "new"))
    assert only(api)["doubt"] is None
    api.send(read(4, -5, "new"))
    assert (only(api)["used_percent"], "gave 4%" in only(api)["doubt"]) == (80, True)


def test_a_new_session_does_not_undo_a_fall_with_its_processs_old_figure(api):
    api.send(read(90, -30), read(2, -10), read(90, -1, "cleared"))
    assert only(api)["used_percent"] == 2


def test_a_stale_session_that_slips_a_point_does_not_pull_the_gauge_down(api):
    api.send(read(40, -50, "a"), read(70, -30, "b"), read(39, -20, "a"))
    assert only(api)["used_percent"] == 70


@pytest.mark.parametrize(("session", "resets_in"), [(None, 200), ("s", 190)])
def test_a_fall_with_no_session_or_an_earlier_reset_puts_it_in_doubt(api, session, resets_in):
    api.send(read(60, -30, session), read(9, -1, session, resets_in=resets_in))
    assert (only(api)["used_percent"], "gave 9%" in only(api)["doubt"]) == (60, True)


def test_two_accounts_with_no_label_put_it_in_doubt_too(api):
    api.send(
        read(10, -50, "a", resets_in=100), read(70, -40, "b"), read(15, -5, "a", resets_in=100)
    )
    assert "give each a label" in only(api)["doubt"]


@pytest.mark.parametrize(("later", "used"), [(5, 50), (-5, 50), (6, 10), (-6, 50)])
def test_resets_within_five_minutes_are_one_window(api, later, used):
    api.send(read(50, -9, "a"), read(10, -1, "b", resets_in=200 + later))
    assert only(api)["used_percent"] == used


def test_after_the_reset_the_figure_is_unknown_until_the_next_reading(api):
    api.send(read(90, -30, resets_in=-1))
    assert (only(api)["used_percent"], only(api)["runs_out"]) == (None, None)
    api.send(read(1, -0.5, resets_in=299), read(90, 0, "idle", resets_in=-1))
    assert only(api)["used_percent"] == 1


@pytest.mark.parametrize("seed", range(6))
def test_any_order_and_any_repeats_give_the_same_gauges(api, seed):
    luck = random.Random(seed)
    readings = [
        read(
            luck.randrange(100),
            -luck.randrange(1, 40),
            luck.choice(["a", "b", None]),
            resets_in=luck.choice([-20, 196, 200, 204, 208]),
        )
        for _ in range(25)
    ]
    api.send(*sorted(readings, key=lambda one: one["at"]))
    mixed = [one | {"account": "mixed"} for one in luck.sample(readings * 2, 50)]
    for start in range(0, 50, 5):
        api.send(*mixed[start : start + 5])
    first, second = (
        [w.course for w in q.windows.order_by("latest_reset")] for q in Quota.objects.all()
    )
    assert first == second
    first, second = (one | {"id": 0, "account": 0, "label": 0} for one in gauges(api))
    assert first | {"runs_out": 0} == second | {"runs_out": 0}  # It moves with the minute.


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"used_percent": 1_798_275_590}, "used_percent"),
        ({"used_percent": -1}, "used_percent"),
        ({"used_percent": "50"}, "used_percent"),
        ({"used_percent": True}, "used_percent"),
        ({"used_percent": None}, "used_percent"),
        ({"minutes": 0}, "minutes"),
        ({"resets_at": "soon"}, "resets_at"),
        ({"resets_at": "2099-01-01T00:00:00Z"}, "too far away"),
        ({"resets_at": "2020-01-01T00:00:00Z"}, "90 days before"),
    ],
)
def test_a_bad_window_is_refused_with_its_cause_and_the_others_are_kept(api, bad, cause):
    [refused] = api.post(quota(window(50) | bad, window(7, 10_080)))["rejected"]
    assert all(words in str(refused) for words in ("windows.0", cause, "other windows were kept"))
    assert (only(api)["minutes"], only(api)["used_percent"]) == (10_080, 7)


def test_a_user_has_a_bounded_number_of_quotas(api):
    receipt = api.post(*(quota(window(1), account=str(n)) for n in range(101)))
    assert ("100 quotas" in str(receipt["rejected"]), Quota.objects.count()) == (True, 100)


def test_no_damaged_event_breaks_the_server(api):
    luck, whole = random.Random(1), quota(window(5), window(6, 10_080, scope="x"), session="s")
    whole["windows"] = list(whole["windows"])
    api.post(*(mangled(whole, luck, luck.randint(1, 2)) for _ in range(300)))
    assert QuotaReading.objects.exists()
    assert all(0 <= (one["used_percent"] or 0) <= 1_000 for one in gauges(api))


def test_the_reporter_labels_the_account_from_its_environment(server, api, monkeypatch):
    monkeypatch.setenv("ULLAGE_ACCOUNT", "work")
    with Reporter(url=server.url, token=api.token) as reporter:
        reporter.quota("openai", [window(12) | {"resets_at": moment(9)}])
        reporter.quota("openai", [window(float("nan"), 60), window(34)], account="home")
    eventually(lambda: len(gauges(api)) == 2)
    assert {one["account"]: one["used_percent"] for one in gauges(api)} == {"work": 12, "home": 34}
