from sessions_app.alerts.sweep import take_steps
from sessions_app.models import Alert, AlertRules
from tests.support.ledger import working
from tests.support.quotas import moment, quota, read, rising, window


def raised():
    titles = Alert.objects.filter(kind="quota").order_by("pk").values_list("title", flat=True)
    return [title.removeprefix("Claude 5-hour quota ") for title in titles]


def sweep(at):
    with working(moment(at)) as work:
        take_steps(work)


def test_each_alert_comes_once_a_window(ledger):
    def fill(reset):
        for percent in (*range(40, 101, 5), 100):
            at = reset - 200 + percent / 2
            for session in "ab":
                ledger.send(read(percent, at, session, resets_in=reset), now=moment(at))
        sweep(reset - 1)
        assert raised()[-1] == "is used up"
        sweep(reset + 1)
        sweep(reset + 2)

    fill(200)
    fill(600)
    each = ["is on course to run out", "is 80% used", "is used up", "is available again"]
    assert raised() == each * 2
    assert (
        Alert.objects.get(pk=Alert.objects.order_by("pk")[2].pk).text == "It resets in 2 h 30 min."
    )


def test_a_window_that_was_never_used_up_does_not_come_back(ledger):
    ledger.send(read(85))
    sweep(201)
    assert raised() == ["is 85% used"]


def test_an_early_reset_makes_it_available_again(ledger):
    ledger.send(read(100, -2)).send(read(0, -1))
    sweep(201)
    assert raised() == ["is used up", "is available again"]


def test_a_slip_of_one_point_is_no_reset(ledger):
    ledger.send(read(100, -2)).send(read(99, -1))
    assert raised() == ["is used up"]


def test_it_is_not_called_available_while_the_week_is_used_up(ledger):
    ledger.send(quota(window(100), window(100, 10_080, 2_000)))
    sweep(201)
    assert raised()[-1] == "has reset"
    assert "weekly quota is used up" in Alert.objects.latest("pk").text


def test_history_raises_nothing(ledger):
    ledger.send(read(100, -400, resets_in=-200)).send(read(100, -60))
    sweep(201)
    assert raised() == []


def test_rules_that_are_off_raise_nothing(ledger):
    AlertRules.objects.create(pk=1, quota=False, quota_percent=None)
    ledger.send(*rising(50, 90)).send(read(100, 0.1), now=moment(0.1))
    sweep(201)
    assert raised() == []
