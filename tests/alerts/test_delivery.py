import json

import requests
from django.utils import timezone

from sessions_app.alerts import apprise_client
from sessions_app.alerts.delivery import BACKOFF_SECONDS, claim
from sessions_app.models import Alert, Delivery, Destination
from sessions_app.writing.unit_of_work import UnitOfWork
from tests.support import event, eventually, reading
from tests.support.mailbox import mailbox

NASTY = "shop\r\nBcc: x@example.com <!channel> <b>"


def webhook(name, mock):
    return Destination.objects.create(name=name, url=mock.url.replace("http", "json") + "/hook")


def outcomes():
    return {delivery.destination.name: delivery.outcome for delivery in Delivery.objects.all()}


def test_a_webhook_ntfy_and_mail_each_get_the_alert_once_and_as_text(server, api, mock_provider):
    hook, ntfy = mock_provider({"/hook": {}}), mock_provider({"/": {}})
    webhook("hook", hook)
    Destination.objects.create(
        name="ntfy", url=ntfy.url.replace("http", "ntfy") + "/topic?mode=private"
    )
    with mailbox() as (port, mails):
        Destination.objects.create(
            name="mail", url=f"mailto://127.0.0.1:{port}?from=a@example.com&to=b@example.com"
        )
        api.send(event("open", project=NASTY), reading(95, 100), reading(96, 100))
        eventually(lambda: outcomes() == dict.fromkeys(["hook", "ntfy", "mail"], "sent"))
    (posted,), (pushed,), (mail,) = hook.seen, ntfy.seen, mails
    title = "shop Bcc: x@example.com <!channel> <b> is 95% full"
    assert json.loads(posted.body)["title"] == json.loads(pushed.body)["title"] == title
    assert f"{server.url}/sessions/{api.session()['id']}/" in json.loads(posted.body)["message"]
    assert (mail["Subject"], mail["Bcc"]) == (title, None)


def test_a_senders_text_cannot_call_a_slack_channel(db, mock_provider, monkeypatch):
    slack = mock_provider({"/hook/T1AAAAAAA/B1AAAAAAA/CCCCCCCCCCCCCCCCCCCCCCCC": "ok"})
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"{slack.url}/hook")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    url = "slack://T1AAAAAAA/B1AAAAAAA/CCCCCCCCCCCCCCCCCCCCCCCC"
    assert apprise_client.send(url, Alert(title=NASTY, text=NASTY)) == ""
    assert b"channel" in slack.seen[0].body
    assert b"<!channel" not in slack.seen[0].body


def test_a_refusal_is_retried_later_and_given_up_on_in_the_end(server, api, mock_provider):
    flaky, broken = (mock_provider({"/hook": (500, "no")}) for _ in range(2))
    webhook("flaky", flaky)
    doomed = webhook("broken", broken).deliveries
    api.send(reading(95, 100))
    eventually(lambda: outcomes() == {"flaky": "retrying", "broken": "retrying"})
    flaky.routes["/hook"] = {}
    assert "500" in doomed.get().error
    eventually(lambda: outcomes()["flaky"] == "sent" and len(broken.seen) == 2)
    eventually(
        lambda: 5 < (doomed.get().due_at - timezone.now()).total_seconds() <= BACKOFF_SECONDS[1]
    )
    doomed.update(attempts=len(BACKOFF_SECONDS), due_at=timezone.now())
    eventually(lambda: outcomes()["broken"] == "failed")
    assert (len(flaky.seen), len(broken.seen)) == (2, 3)


def test_a_destination_that_hangs_holds_up_neither_ingest_nor_another(
    own_server, api, mock_provider
):
    dead, alive = mock_provider({"/hook": {}}).hold(), mock_provider({"/hook": {}})
    Destination.objects.create(name="dead", url=dead.url.replace("http", "json") + "/hook?rto=25")
    webhook("alive", alive)
    api.send(reading(95, 100, "first"))
    dead.wait_until_asked()
    for n in range(5):
        api.send(reading(95, 100, f"s{n}"))
    alive.wait_until_asked(6)
    assert len(dead.seen) == 1
    own_server.stop()
    assert own_server.process.returncode == 0


def test_an_attempt_is_claimed_once_and_falls_due_again_if_its_process_dies(db):
    now = timezone.now()
    read = Delivery.objects.create(
        alert=Alert.objects.create(at=now), destination=Destination.objects.create(), due_at=now
    )
    assert [claim(read, UnitOfWork(now)) for _ in range(2)] == [True, False]
    read.refresh_from_db()
    assert [claim(read, UnitOfWork(at)) for at in (now, read.due_at)] == [False, True]


def test_a_webhook_has_longer_to_answer_than_apprise_would_give_it(db, monkeypatch):
    waits = []

    def post(url, timeout, **_):
        waits.append(timeout[1])
        raise requests.ConnectionError("/secret")

    monkeypatch.setattr(requests, "post", post)
    monkeypatch.setattr(requests, "request", lambda method, url, **rest: post(url, **rest))
    for query in ("", "?rto=4", "?rto=500"):
        error = apprise_client.send(f"json://127.0.0.1:1/secret{query}", Alert(title="t", text="t"))
        assert "Connection error" in error
        assert "secret" not in error
    assert waits == [25, 4, 50]


def test_a_webhook_that_answers_too_late_gets_one_copy_and_is_called_unconfirmed(
    server, api, mock_provider
):
    slow = mock_provider({"/hook": {}}).hold()
    Destination.objects.create(name="slow", url=slow.url.replace("http", "json") + "/hook?rto=0.2")
    api.send(reading(95, 100))
    eventually(lambda: outcomes() != {"slow": "sending"})
    delivery = Delivery.objects.get()
    assert (delivery.outcome, delivery.due_at, len(slow.seen)) == ("unconfirmed", None, 1)
    assert "no answer came in time" in delivery.error
