"""An alert goes off once for each real event, whatever happens to the rule or to the limit."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sessions_app.alerts import sweep
from sessions_app.core.ladder import Facts
from sessions_app.core.server_events import LookedUp
from sessions_app.models import Alert, AlertRules, Budget, Delivery, Destination, Provider, Session
from sessions_app.writing.meters import changing_meters
from tests.support import event, eventually, reading
from tests.support.ledger import request, working

OPEN = event("open", provider="box", model="m")
UNLOADED = {"advertised": 40_960, "upper_bound": True}
WAYS_TO_GO = [
    [{"pending": True}],
    [{"pending": True}, {}],
    [{"pending": True}, UNLOADED],
    [{"catalog": 1_000_000}],
    [{"remembered": 2_000}],
]


def told(kind, field="title"):
    return list(Alert.objects.filter(kind=kind).order_by("pk").values_list(field, flat=True))


def probed(ledger, **facts):
    with working() as work, changing_meters(work) as meters:
        meters.tell(work.sessions.one(ledger.session().pk), LookedUp(Facts(**facts)))


def rule(percent):
    AlertRules(pk=1, fill_percent=percent).save()


@pytest.mark.parametrize("size", [None, 128_000])
@pytest.mark.parametrize("meanwhile", WAYS_TO_GO)
def test_a_limit_that_goes_away_and_comes_back_repeats_nothing(ledger, meanwhile, size):
    probed(ledger.send(OPEN), served=4096)
    ledger.send(reading(4200, size))
    for facts in (*meanwhile, {"served": 4096}) * 2:
        probed(ledger, **facts)
        ledger.send(reading(4210, size))
    assert (told("fill"), len(told("disputed"))) == (["s is 102% full"], 1)


def test_nor_does_it_after_a_switch_to_a_model_with_the_same_window(ledger):
    probed(ledger.send(OPEN), served=4096)
    ledger.send(reading(4200)).send(event("configure", model="other"))
    probed(ledger, served=4096)
    before = Alert.objects.count()
    for facts in ({"catalog": 1_000_000}, {"served": 4096}):
        probed(ledger, **facts)
    assert (Alert.objects.count(), len(told("fill"))) == (before, 1)


def test_editing_a_providers_address_repeats_nothing(server, api, register, mock_provider):
    first = register(m=4096)
    api.send(event("open", provider="local", model="m"), reading(3900, 128_000))
    eventually(lambda: Alert.objects.count() == 2)
    second, provider = mock_provider(first.routes).hold(), Provider.objects.get()
    provider.url = second.url
    provider.save()
    eventually(lambda: api.limit() == (128_000, "agent"))
    second.release()
    eventually(lambda: api.limit() == (4096, "served"))
    assert Alert.objects.count() == 2


def test_a_compaction_while_the_limit_is_away_still_counts(ledger):
    probed(ledger.send(OPEN), served=4096)
    ledger.send(reading(3900))
    probed(ledger)
    ledger.send(reading(500), reading(4000))
    probed(ledger, served=4096)
    assert told("fill") == ["s is 95% full", "s is 97% full"]


def test_a_window_that_really_grows_can_fill_again_but_a_nudge_is_nothing(ledger):
    probed(ledger.send(OPEN), served=10_000)
    for served, used in ((10_000, 9000), (10_300, 9400), (40_000, 9500), (40_000, 37_000)):
        probed(ledger, served=served)
        ledger.send(reading(used))
    assert told("fill") == ["s is 90% full", "s is 92% full"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([(80, 85), (90, 95), (90, 97)], [85, 95]),
        ([(80, 85), (90, 87), (90, 95)], [85, 95]),
        ([(80, 93), (90, 95)], [93]),
        ([(80, 82), (100, 83), (80, 84)], [82]),
        ([(90, 91), (50, 92), (90, 93)], [91]),
        ([(90, 91), (None, 92), (90, 93)], [91]),
        ([(90, 91), (None, 20), (90, 93)], [91, 93]),
    ],
)
def test_a_changed_rule_alerts_only_of_a_crossing_that_was_not_told(ledger, steps, expected):
    for percent, used in steps:
        rule(percent)
        ledger.send(reading(used * 1000, 100_000))
    assert told("fill") == [f"s is {used}% full" for used in expected]


def test_what_an_earlier_release_told_is_not_repeated_and_can_still_recur(ledger):
    ledger.send(reading(101_000, 100_000))
    Session.objects.update(alarms={"fill": 0, "disputed": 0})
    counts = []
    for used in (102_000, 103_000, 20_000, 101_000):
        ledger.send(reading(used, 100_000))
        counts.append(Alert.objects.count())
    assert counts == [2, 2, 2, 4]


@pytest.mark.parametrize("last_served", [None, 2048])
def test_a_dispute_waits_until_the_model_has_loaded(ledger, last_served):
    ledger.send(OPEN)
    for facts in ({"pending": True, "served": 512}, {**UNLOADED, "served": last_served}):
        probed(ledger, **facts)
        ledger.send(reading(100, 128_000))
        assert ledger.session().disputed
    assert told("disputed") == []
    probed(ledger, served=4096, advertised=40_960)
    (text,) = told("disputed", "text")
    assert "serves 4,096" in text


def test_a_context_past_an_unloaded_models_ceiling_does_not_wait(ledger):
    probed(ledger.send(OPEN), **UNLOADED)
    ledger.send(reading(50_000, 128_000))
    assert len(told("disputed")) == 1


def test_a_dispute_whose_figure_changes_is_corrected_but_not_without_end(ledger):
    ledger.send(OPEN, reading(100, 128_000))
    for served in (4096, 4096, 8192, 4096):
        probed(ledger, served=served)
    _, second = told("disputed", "text")
    assert second.startswith("The figures have changed")
    assert "serves 8,192" in second
    for served in range(9000, 9010):
        probed(ledger, served=served)
    assert len(told("disputed")) == 4
    for served in (128_000, 4096):
        probed(ledger, served=served)
    assert len(told("disputed")) == 5


def test_saving_a_spent_budget_unchanged_repeats_nothing(api):
    api.send(request("r", 500))
    for tokens, alerts in ((100, 1), (100, 1), (200, 2)):
        api.http.put(f"/sessions/{api.session()['id']}/budget", json={"tokens": tokens})
        with working() as work:
            sweep.take_steps(work)
        assert len(told("budget")) == alerts


def test_the_writer_judges_only_the_sessions_that_the_search_found(ledger):
    names = [f"s{n}" for n in range(5)]
    ledger.send(*(event("state", name, state="waiting") for name in names))
    Budget.objects.create(session=ledger.session("s4"), tokens=0)
    later = timezone.now() + timedelta(seconds=301)
    steps = sweep.find_steps(later)
    assert (len(steps), len(sweep.find_steps(later, most=2))) == (6, 3)
    ledger.send(event("state", "s0", state="working"))
    ledger.session("s1").delete()
    with working(later) as work, CaptureQueriesContext(connection) as queries:
        sweep.take_steps(work, steps * 2)
    assert sorted(told("waiting")) == [f"{name} is waiting on you" for name in names[2:]]
    assert told("budget") == ["s4 has spent its budget"]
    searches = [query["sql"] for query in queries if '"updated_at" >' in query["sql"]]
    assert ['"label_start" IN' in sql for sql in searches] == [True]  # For the alerts' names.
    assert sweep.find_steps(later) == []


def test_old_alerts_are_forgotten_a_few_at_a_time(db):
    now, hook = timezone.now(), Destination.objects.create()
    for days in (91, 92, 93, 94, 95, 89):
        Delivery.objects.create(
            alert=Alert.objects.create(at=now - timedelta(days=days)), destination=hook
        )
    left = []
    with working() as work:
        while sweep.forget_old_alerts(work, most=2):
            left.append(Alert.objects.count())
    assert (left, Delivery.objects.count()) == ([4, 2, 1], 1)
