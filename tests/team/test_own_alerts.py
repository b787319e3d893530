import json
import random
from datetime import UTC, datetime, time, timedelta

import pytest
from apprise import Apprise
from django.urls import reverse

from sessions_app.alerts import allowed_destinations
from sessions_app.alerts.delivery import claim
from sessions_app.alerts.sweep import find_steps_in_totals, take_steps
from sessions_app.models import Alert, AlertSchedule, Delivery, Destination, OwnRules
from sessions_app.models.viewer import Viewer
from sessions_app.pages.alerts import AlertFeed
from tests.support import event, eventually, reading
from tests.support.ledger import Ledger, request, working
from tests.support.pages import signed_in, words_on
from tests.support.team import person

NIGHT = datetime(2026, 6, 16, 21, 30, tzinfo=UTC)
ALLOWED = ["pover", "slack", "json", "ntfys://ntfy.example.com", "mailtos://example.com:465"]


def test_each_member_is_alerted_by_their_own_rules(api_for, admin, member):
    signed_in(member).post("/alerts/own/rules/", {"fill_percent": 50})
    for user in (admin, member):
        api_for(user).send(reading(60, 100))
    assert [alert.user for alert in Alert.objects.all()] == [member]
    signed_in(member).post("/alerts/own/rules/", {"reset": ""})
    api_for(member).send(reading(60, 100, "other"))
    assert Alert.objects.count() == 1


def test_a_timed_rule_is_each_members_own_too(db):
    ledgers = [Ledger(person(name)) for name in ("quick", "usual", "never")]
    for ledger, seconds in ((ledgers[0], 10), (ledgers[2], None)):
        OwnRules.objects.create(user=ledger.sender.token.user, waiting_seconds=seconds)
    for ledger in ledgers:
        ledger.send(event("state", state="waiting"), now=NIGHT)
    for seconds, names in [(9, []), (11, ["quick"]), (301, ["quick", "usual"])]:
        with working(NIGHT + timedelta(seconds=seconds)) as work:
            take_steps(work)
        assert [str(alert.user) for alert in Alert.objects.order_by("pk")] == names


@pytest.mark.parametrize(
    "url",
    [
        "pover://user@token?priority=high",
        "slack://T1AAAAAAA/B1AAAAAAA/CCCCCCCCCCCCCCCCCCCCCCCC/#alerts",
        "ntfys://ntfy.example.com/topic",
        "NTFYS://user:password@Ntfy.Example.com/topic",
        "mailtos://anna:password@example.com:465?to=anna@example.com",
    ],
)
def test_a_listed_service_or_host_is_allowed(settings, url):
    settings.ULLAGE_MEMBER_DESTINATIONS = ALLOWED
    assert allowed_destinations.refusal(url) is None
    settings.ULLAGE_MEMBER_DESTINATIONS = []
    assert "no personal" in allowed_destinations.refusal(url)


@pytest.mark.parametrize(
    "url",
    [
        "json://other.invalid/hook",
        "ntfy://ntfy.example.com/topic",
        "ntfys://other.invalid/topic",
        "ntfys://ntfy.example.com:8443/topic",
        "ntfys://ntfy.example.com.other.invalid/topic",
        "ntfys://ntfy.example.com@other.invalid/topic",
        "ntfys://other.invalid#@ntfy.example.com/topic json://other.invalid",
        "ntfys://other.invalid\\@ntfy.example.com/topic",
        "ntfys://ntfy.example.com/topic,json://other.invalid",
        "ntfys://ntfy.example.com/topic?redirect=yes",
        "mailtos://anna:password@example.com:465?smtp=other.invalid",
        "mailtos://anna:password@example.com:465?to=a@example.com;SMTP=other.invalid",
        "mailtos://anna:password@example.com:465?%73mtp=other.invalid",
        "slack://T1AAAAAAA/B1AAAAAAA/CCCCCCCCCCCCCCCCCCCCCCCC?template=/some/file",
        "pover",
    ],
)
def test_any_other_is_refused_without_being_contacted(settings, url):
    settings.ULLAGE_MEMBER_DESTINATIONS = ALLOWED
    assert allowed_destinations.refusal(url)


def test_no_edit_of_an_allowed_url_leads_to_another_host(settings):
    settings.ULLAGE_MEMBER_DESTINATIONS = ["ntfys://ntfy.example.com"]
    luck, passed = random.Random(1), 0
    pieces = [*"@/?#:,;&=%[]\\ \0é.", "other.invalid", "json://", "%40", "%2F", "?to=", ":80"]
    for _ in range(1_000):
        url = "ntfys://anna:secret@ntfy.example.com/topic?priority=high"
        for _ in range(luck.randint(1, 3)):
            at = luck.randrange(len(url))
            url = url[:at] + luck.choice(pieces) + url[at + luck.randint(0, 2) :]
        if allowed_destinations.refusal(url) is None:
            reached = [(one.host, one.port) for one in Apprise(url)]
            assert reached == [("ntfy.example.com", None)], url
            passed += 1
    assert passed > 50


def test_a_destination_gets_its_owners_alerts_and_leads_nowhere_else(
    unstarted_server, api_for, admin, member, mock_provider, settings
):
    def redirect(handler):
        handler.send_response(307)
        handler.send_header("Location", f"{unlisted.url}/hook")
        handler.end_headers()

    unlisted, phone = mock_provider({"/hook": {}}), mock_provider({"/hook": {}, "/moved": redirect})
    listed, other = (mock.url.replace("http", "json") for mock in (phone, unlisted))
    settings.ULLAGE_MEMBER_DESTINATIONS = [listed]
    unstarted_server.env["ULLAGE_MEMBER_DESTINATIONS"] = listed
    unstarted_server.start()
    client, add = signed_in(member), "/alerts/own/destinations/"
    assert "allows only" in client.post(add, {"name": "x", "url": f"{other}/hook"}).text
    client.post(add, {"name": "phone", "url": f"{listed}/hook"})
    assert "already exists" in client.post(add, {"name": "phone", "url": f"{listed}/hook"}).text
    client.post(add, {"name": "moved", "url": f"{listed}/moved", "kinds": "quota"})
    Destination.objects.create(owner=member, name="old", url=f"{other}/hook", kinds=["quota"])
    assert "phone untried" in words_on("/alerts/", member)

    api_for(admin).send(event("open", project="theirs"), reading(95, 100))
    api_for(member).send(event("open", project="mine"), reading(95, 100))
    eventually(lambda: "phone working" in words_on("/alerts/", member))
    assert [json.loads(seen.body)["title"] for seen in phone.seen] == ["mine is 95% full"]
    for name in ("moved", "old"):
        client.post(f"{add}{Destination.objects.get(name=name).pk}/test/")
        eventually(lambda name=name: f"{name} failing" in words_on("/alerts/", member))
    assert unlisted.seen == []
    assert "to phone" not in words_on("/alerts/", admin)


def test_quiet_hours_drop_a_sessions_alert_hold_the_others_and_let_a_test_through(db):
    ledger = Ledger(anna := person("anna"))
    phone = Destination.objects.create(owner=anna, name="phone", url="pover://a@b")
    AlertSchedule.objects.create(
        user=anna, quiet_from=time(23), quiet_until=time(7), zone="Europe/Paris"
    )
    ledger.send(reading(95, 100), now=NIGHT)
    for kind in ("budget", "test"):
        alert = Alert.objects.create(at=NIGHT, kind=kind, title=kind, user=anna)
        Delivery.objects.create(alert=alert, destination=phone, due_at=NIGHT)

    def claimed(now):
        with working(now) as work:
            return [one.alert.kind for one in Delivery.objects.order_by("pk") if claim(one, work)]

    assert claimed(NIGHT) == ["test"]
    assert [one.outcome for one in Delivery.objects.order_by("pk")] == [
        "silenced",
        "held",
        "sending",
    ]
    assert str(AlertFeed(Viewer(anna.pk), anna.pk).fragments()["feed"]).count("<li") == 1
    Alert.objects.filter(kind="test").delete()
    morning = datetime(2026, 6, 17, 5, tzinfo=UTC)
    assert (claimed(morning - timedelta(seconds=1)), claimed(morning)) == ([], ["budget"])


def test_clearing_quiet_hours_releases_what_they_held(member):
    phone = Destination.objects.create(owner=member, name="phone", url="pover://a@b")
    alert, now = Alert.objects.create(at=NIGHT, kind="budget", user=member), datetime.now(UTC)
    later = now + timedelta(hours=5)
    Delivery.objects.create(alert=alert, destination=phone, due_at=later, silenced=True)
    signed_in(member).post(reverse("own-schedule"), {"zone": "UTC"})
    assert Delivery.objects.get().due_at <= datetime.now(UTC)


def test_quiet_hours_need_both_ends_and_a_real_zone(member):
    for fields, cause in [({"quiet_from": "22:00"}, "two different"), ({"zone": "x"}, "time zone")]:
        assert (
            cause in signed_in(member).post("/alerts/own/schedule/", {"zone": "UTC", **fields}).text
        )
    assert not AlertSchedule.objects.exists()


def test_the_weekly_summary_comes_once_on_monday_morning_and_only_to_its_owner(db):
    ledger, monday = Ledger(anna := person("anna")), datetime(2026, 6, 22, 6, tzinfo=UTC)
    Destination.objects.create(name="ops", url="json://127.0.0.1:1")
    AlertSchedule.objects.create(
        user=anna, zone="Europe/Paris", weekly_summary=True, summarised="2026-06-08"
    )
    for days, tokens in [(8, 99), (3, 699), (0.3, 5)]:
        at = monday - timedelta(days=days)
        ledger.send(event("open", project="shop"), request(str(days), tokens), now=at)
    for now, count in [(monday - timedelta(minutes=1), 0), (monday, 1), (monday + timedelta(3), 1)]:
        with working(now) as work:
            take_steps(work, find_steps_in_totals(now))
        assert Alert.objects.count() == count
    summary = Alert.objects.get()
    assert summary.title == "Your week from 15 June"
    assert summary.text.startswith("You used 700 tokens (unpriced). The week before: 100 tokens")
    assert not Delivery.objects.exists()
    assert not Alert.objects.filter(Viewer(None).alerts).exists()
