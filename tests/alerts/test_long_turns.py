from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.alerts.sweep import take_steps
from sessions_app.models import Alert, AlertRules
from tests.support import event, reading
from tests.support.ledger import working
from tests.support.pages import signed_in
from tests.support.turns import ago, turn

FROM = " From a session on laptop."


def told(seconds_later=5):
    with working(timezone.now() + timedelta(seconds=seconds_later)) as work:
        take_steps(work)
    return [(alert.title, alert.text.removesuffix(FROM)) for alert in Alert.objects.order_by("pk")]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"began": 301}, [("s has finished", "Its turn took 5 minutes.")]),
        ({"began": 7_300}, [("s has finished", "Its turn took 2 h 1 min.")]),
        (
            {"began": 610, "outcome": "failed"},
            [("s has failed", "Its turn ended in an error after 10 minutes.")],
        ),
        ({"began": 290}, []),
        ({"began": 600, "outcome": "cancelled"}, []),
        ({"began": 9_000, "ended": 1_000}, []),
        ({"began": 9_000, "ended": 200, "secondhand": True}, []),
        (
            {"began": 615, "ended": 5, "secondhand": True},
            [("s has finished", "Its turn took 10 minutes.")],
        ),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_a_long_turn_that_has_just_ended_alerts_once(ledger, how, expected, together):
    events = turn(**how)
    for some in [events] if together else [[one] for one in events]:
        ledger.send(*some)
    ledger.send(*events).send(reading(5), event("state", state="idle"))
    assert told() == expected


def test_each_long_turn_has_its_alert(ledger):
    ledger.send(*turn(began=1_200, ended=700), *turn(began=600))
    assert [text for _, text in told()] == ["Its turn took 8 minutes.", "Its turn took 10 minutes."]


def test_a_run_that_exits_as_it_finishes_alerts(ledger):
    ledger.send(*turn(began=600), event("close"))
    assert len(told()) == 1


def test_closing_in_mid_turn_is_no_finish(ledger):
    ledger.send(event("state", state="working", at=ago(600))).send(event("close"))
    assert told() == []


@pytest.mark.parametrize(("outcome", "alerts"), [(None, 1), ("cancelled", 0)])
def test_an_end_without_an_outcome_waits_a_moment_for_one(ledger, outcome, alerts):
    ledger.send(*turn(began=600, outcome=None))
    assert not Alert.objects.exists()
    ledger.send(event("state", state="idle", outcome=outcome))
    assert (len(told()), len(told(10))) == (alerts, alerts)


def test_a_subagents_turn_is_its_parents_concern(ledger):
    ledger.send(event("open", parent="top", at=ago(700)), *turn(began=600))
    assert told() == []


def test_staff_set_the_length_or_turn_it_off_and_no_earlier_end_is_told(api, admin):
    api.send(*turn("before", began=100))
    for seconds in ("60", ""):
        signed_in(admin).post("/alerts/rules/", {"long_turn_seconds": seconds})
        assert AlertRules.current().long_turn_seconds == (int(seconds) if seconds else None)
        api.send(reading(1, session="before"), *turn(f"after {seconds}", began=100))
    assert [title for title, _ in told()] == ["after 60 has finished"]


def test_the_alert_for_a_wait_says_what_it_is_for(ledger):
    ledger.send(event("state", state="waiting", reason="permission", tool="Bash"))
    assert told(310) == [("s is waiting on you", "For 5 minutes. It needs permission to use Bash.")]
