from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.alerts.sweep import take_steps
from sessions_app.models import Alert, AlertRules, Budget, Destination
from tests.support import event, reading
from tests.support.ledger import request, working

OPEN = event("open", project="shop", limit=100_000)


def raised(kind):
    return list(Alert.objects.filter(kind=kind).order_by("pk").values_list("title", flat=True))


def sweep(seconds_later=0):
    with working(timezone.now() + timedelta(seconds=seconds_later)) as work:
        take_steps(work)


@pytest.mark.parametrize("together", [True, False])
def test_fill_alerts_once_for_each_crossing_and_a_compaction_re_arms_it(ledger, together):
    wavering = map(reading, (89_000, 90_000, 95_000, 88_000, 96_000))
    events = [
        OPEN,
        *wavering,
        event("compaction"),
        reading(96_000),
        reading(80_000),
        reading(91_000),
    ]
    for some in [events] if together else [[one] for one in events]:
        ledger.send(*some)
    assert raised("fill") == ["shop is 90% full", "shop is 91% full"]


def test_a_lower_limit_is_a_crossing_too(ledger):
    ledger.send(OPEN, reading(50_000)).send(event("configure", limit=52_000))
    assert raised("fill") == ["shop is 96% full"]


def test_history_and_rules_that_are_off_raise_nothing(ledger):
    ledger.send(reading(200, 100, "old", at=(timezone.now() - timedelta(hours=2)).isoformat()))
    assert Alert.objects.count() == 0
    AlertRules.objects.create(pk=1, fill_percent=None, disputed=False, waiting_seconds=None)
    ledger.send(reading(200, 100), event("state", state="waiting"))
    sweep(400)
    assert Alert.objects.count() == 0


def test_a_dispute_alerts_once_until_it_has_ended(ledger):
    for used in (101_000, 102_000, 99_000, 103_000):
        ledger.send(OPEN, reading(used))
    assert len(raised("disputed")) == 2
    assert "over the limit of 100,000" in Alert.objects.filter(kind="disputed")[0].text


def test_each_wait_alerts_once_when_it_has_lasted(ledger):
    def state(name, seconds_ago):
        return event(
            "state", state=name, at=(timezone.now() - timedelta(seconds=seconds_ago)).isoformat()
        )

    ledger.send(state("waiting", 9))
    sweep(280)
    assert raised("waiting") == []
    for later in (300, 310):
        sweep(later)
        ledger.send(state("waiting", 8))
    assert raised("waiting") == ["s is waiting on you"]
    ledger.send(state("working", 5), state("waiting", 1))
    sweep(300)
    assert len(raised("waiting")) == 2


def test_a_budget_that_a_subagent_spends_alerts_once(ledger):
    ledger.send(OPEN, event("open", "child", parent="s"), request("r1", 50, "child"))
    Budget.objects.create(session=ledger.session(), tokens=100)
    for key in ("r2", "r3"):
        sweep()
        assert len(raised("budget")) == (key == "r3")
        ledger.send(request(key, 50, "child"))
    sweep()
    assert raised("budget") == ["shop has spent its budget"]


def test_side_calls_between_large_ones_do_not_make_a_storm(ledger):
    ledger.send(OPEN, *(reading(used) for n in range(10) for used in (92_000 + n, 800)))
    assert (len(raised("fill")), ledger.session().compactions.count()) == (3, 2)


def test_a_resumed_sessions_replayed_history_raises_nothing(ledger):
    days_ago = timezone.now() - timedelta(days=3)
    fills = enumerate((95_000, 9_000, 96_000))
    ledger.send(
        OPEN,
        *(reading(used, at=(days_ago + timedelta(minutes=n)).isoformat()) for n, used in fills),
    )
    assert Alert.objects.count() == 0


def test_an_agent_that_assumes_less_than_is_served_is_warned_by_its_own_figure(
    server, api, register
):
    provider = register(a=258_400).hold()
    api.send(event("open", provider="local", model="a"))
    api.send(*(reading(used, 128_000) for used in range(96_000, 127_000, 10_000)))
    assert Alert.objects.count() == 0
    provider.release()
    session = api.settled()
    assert (session["limit"]["tokens"], session["turns_left"]) == (258_400, {"low": 0, "high": 0})
    assert "it will compact soon" in session["warnings"][0]
    assert raised("fill") == ["s is 2K tokens from compacting"]
    assert api.get("/board")["summary"]["near"] == 1


def test_a_destination_gets_only_the_kinds_that_it_asks_for(ledger):
    everything, budgets = (
        Destination.objects.create(name=n, kinds=k) for n, k in (("a", []), ("b", ["budget"]))
    )
    ledger.send(OPEN, reading(95_000))
    assert (everything.deliveries.count(), budgets.deliveries.count()) == (1, 0)
