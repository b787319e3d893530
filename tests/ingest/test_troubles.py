"""The board says when a watcher has stopped or a token is refused, to its owner alone."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.ingest import refusals
from sessions_app.ingest.roll_call import EVERY_SECONDS, RollCall
from sessions_app.models import Token, Watcher
from sessions_app.writing import senders
from sessions_app.writing.writer import writer
from tests.support import event, eventually
from tests.support.ledger import working
from tests.support.pages import signed_in, words_on
from tests.support.server import Api
from tests.support.watching import watching


@pytest.fixture(autouse=True)
def nothing_noted(monkeypatch):
    monkeypatch.setattr(refusals, "_noted", {})


def troubles(api):
    writer.call(lambda work: None).result()  # A refusal is stored after it is answered.
    board = api.get("/board")
    return board["stopped_watchers"], board["refused_tokens"]


def issued(user, name="laptop", **fields):
    (token := Token(user=user, name=name, **fields)).issue()
    return token


def offer(secret):
    return Api(None, secret).http.post("/events", json={"events": [event("open")]}).status_code


def arrive(token, source="laptop"):
    with working() as work:
        senders.watcher_arrived(token.pk, (token.user_id, source), work)
    return token.user_id, source


def call_the_roll(seconds, present=(), roll=None):
    roll, start = roll or RollCall(), timezone.now()
    for second in seconds:
        with working(start + timedelta(seconds=second)) as work:
            roll.record(set(present), work)
    return roll


def for_a_while(start=0):
    return range(start, start + 20, int(EVERY_SECONDS))


def dismiss_on_the_board(user, by):
    path = re.search(r'hx-post="([^"]+/dismiss/)"', signed_in(user).get("/").text)[1]
    assert signed_in(by).post(path).status_code == 204


def test_a_watcher_is_missed_once_it_has_been_gone_a_while_and_until_it_returns(api, admin):
    token = issued(admin)
    here, _ = arrive(token, "here"), arrive(token, "gone")
    call_the_roll([0, 3, 6], [here])
    assert troubles(api) == ([], [])
    call_the_roll(for_a_while(), [here])
    assert troubles(api) == (["gone"], [])
    assert "The watcher on gone has stopped reporting." in words_on("/", admin)
    arrive(token, "gone")
    assert troubles(api) == ([], [])


def test_a_server_that_was_stopped_or_asleep_gives_watchers_time_to_return(api, admin):
    machine = arrive(issued(admin))
    roll = call_the_roll(for_a_while(), [machine])
    call_the_roll([3_600, 3_603, 3_606], roll=roll)
    assert troubles(api) == ([], [])
    call_the_roll(for_a_while(3_609), roll=roll)
    assert troubles(api) == (["laptop"], [])


def test_a_watcher_that_was_removed_on_purpose_or_long_ago_is_not_missed(api, api_for, admin):
    for source in ("removed", "retired", "stopped"):
        arrive(issued(admin), source)
    call_the_roll(for_a_while())
    Watcher.objects.filter(source="retired").update(heard_at=timezone.now() - timedelta(days=8))
    removal = api_for(admin, "ingest").http.delete("/watcher", params={"source": "removed"})
    assert (removal.status_code, troubles(api)) == (204, (["stopped"], []))


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"revoked_at": timezone.now()}, 401, "It was revoked"),
        ({"scope": "read"}, 403, "only read"),
    ],
)
def test_a_refused_token_is_named_with_the_cause(api, admin, fields, status, cause):
    token = issued(admin, **fields)
    assert troubles(api) == ([], [])
    assert (offer(token.secret), troubles(api)) == (status, ([], ["laptop"]))
    assert cause in words_on("/", admin)


def test_a_token_that_was_copied_wrongly_is_named_until_it_gets_through(api, admin):
    token = issued(admin)
    assert (offer(token.secret[:-3]), troubles(api)) == (401, ([], ["laptop"]))
    assert "Copy it again, whole" in words_on("/connect/", admin)
    assert (offer(token.secret), troubles(api)) == (200, ([], []))


def test_a_secret_like_no_token_and_reading_with_the_wrong_one_leave_no_trace(api, api_for, admin):
    issued(admin)
    assert {offer(secret) for secret in ("YOUR_TOKEN", "ullage_", "ullage_" + "!" * 43)} == {401}
    assert api_for(admin, "ingest").http.get("/board").status_code == 403
    assert troubles(api) == ([], [])


def test_a_new_token_on_the_same_machine_ends_the_notice(api, admin):
    arrive(old := issued(admin))
    Token.objects.filter(pk=old.pk).revoke()
    offer(old.secret)
    call_the_roll(for_a_while())
    assert troubles(api) == ([], ["laptop"])
    arrive(issued(admin, "new"))
    assert troubles(api) == ([], [])


def test_a_dismissed_refusal_stays_away_while_the_token_is_offered(api, admin):
    token = issued(admin, scope="read")
    offer(token.secret)
    assert troubles(api) == ([], ["laptop"])
    dismiss_on_the_board(admin, by=admin)
    for hours, expected in ((1, []), (30, ["laptop"])):
        with working(timezone.now() + timedelta(hours=hours)) as work:
            senders.token_refused(token, work)
        assert troubles(api) == ([], expected)


def test_nobody_sees_or_dismisses_anothers_troubles_not_even_staff(api, api_for, admin, member):
    theirs = api_for(member)
    arrive(issued(member), "classified")
    call_the_roll(for_a_while())
    offer(issued(member, "classified", scope="read").secret)
    api.http.delete("/watcher", params={"source": "classified"})
    assert troubles(api) == ([], [])
    assert "classified" not in words_on("/", admin) + words_on("/connect/", admin)
    for left in ((["classified"], ["classified"]), (["classified"], [])):
        dismiss_on_the_board(member, by=admin)
        assert troubles(theirs) == left
        dismiss_on_the_board(member, by=member)
    assert troubles(theirs) == ([], [])


def test_a_real_watcher_is_refused_and_then_missed(own_server, api, admin, tmp_path):
    (folder := tmp_path / "transcripts").mkdir()
    first = issued(admin)
    own_server.env |= {"ULLAGE_SOURCE": "Zoë's & laptop", "ULLAGE_TOKEN": first.secret}
    with watching(own_server, folder):
        eventually(Watcher.objects.exists)
        Token.objects.filter(pk=first.pk).revoke()
        eventually(lambda: troubles(api) == ([], ["laptop"]), 60)
    own_server.env["ULLAGE_TOKEN"] = issued(admin, "new").secret
    with watching(own_server, folder):
        eventually(lambda: troubles(api) == ([], []))
    eventually(lambda: troubles(api) == (["Zoë's & laptop"], []), 60)
    del own_server.env["ULLAGE_TOKEN"]
    assert "The watcher on Zoë's & laptop has stopped" in own_server.run("status").stdout
