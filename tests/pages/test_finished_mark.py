"""The mark of a session that has finished, and that its owner has not looked at."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from sessions_app.models import Alert
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.pages import signed_in, words_on
from tests.support.transcripts import CLAUDE, CODEX, events_in, sample
from tests.support.turns import ago, turn
from ullage.commands import board_text


def marked(api):
    board = api.get("/board")
    names = [one["session"] for one in board["items"] if one["unseen"]]
    assert board["summary"]["finished"] == len(names)
    return names


def page_of(api):
    return f"/sessions/{api.session()['id']}/"


def dismissal(client):
    return unescape(re.search(r'hx-post="(/sessions/[^"]+)"', client.get("/").text)[1])


def test_a_turn_that_ends_is_marked_unless_its_owner_ended_it(api, admin, capsys):
    api.send(*turn("done"), *turn("broke", outcome="failed"), *turn("left", outcome="cancelled"))
    api.send(event("open", "child", parent="done"), *turn("child"))
    api.send(event("state", "only-opened", state="idle"), *turn("gone"), event("close", "gone"))
    assert marked(api) == ["broke", "done"]
    listed = re.findall(r'<a id="open.*?>(.*?)<', signed_in(admin).get("/?flag=finished").text)
    assert listed == ["broke", "done"]
    board_text.show(api.get("/board"))
    printed = capsys.readouterr().out
    assert re.search(r"(?s)· 2 finished ·.*broke .* failed, new.*done .* idle, finished", printed)


def test_a_turn_that_arrives_with_its_usage_is_marked(api):
    began, ended = turn(secondhand=True)
    api.send(began, request("r", at=ago(5), model="gpt-5"), ended)
    assert marked(api) == ["s"]


def test_opening_its_page_clears_the_mark_until_the_next_turn_ends(api, admin):
    api.send(*turn(began=20, ended=10))
    words_on(page_of(api), admin)
    api.send(reading(500), event("open"), event("state", state="idle", at=ago(9)))
    assert marked(api) == []
    api.send(*turn(began=5))
    assert marked(api) == ["s"]


@pytest.mark.parametrize("then", [event("state", state="working"), event("close")])
def test_going_on_in_the_terminal_clears_it(api, then):
    api.send(*turn())
    api.send(then)
    api.send(event("open"), event("state", state="idle", outcome="cancelled"))
    assert marked(api) == []


def test_a_slower_source_that_tells_of_the_same_turn_does_not_bring_it_back(api, admin):
    api.send(*({**one, "at": None} for one in turn()))
    words_on(page_of(api), admin)
    api.send(*turn(began=3, ended=-1, secondhand=True))
    assert marked(api) == []


def test_only_a_person_who_opens_the_page_has_looked(api, admin):
    api.send(*turn())
    client = signed_in(admin)
    client.get("/")
    client.head(page_of(api))
    client.get(page_of(api), headers={"Sec-Purpose": "prefetch"})
    api.get(page_of(api).rstrip("/"))
    assert marked(api) == ["s"]


def test_dismissing_spares_a_turn_that_has_ended_since(api, admin):
    client = signed_in(admin)
    api.send(*turn(began=20, ended=10))
    stale = dismissal(client)
    api.send(*turn(began=5))
    assert (client.post(stale).status_code, marked(api)) == (204, ["s"])
    assert client.post(f"{page_of(api)}seen/?finished_at=soon").status_code == 400
    assert (client.post(dismissal(client)).status_code, marked(api)) == (204, [])


def test_staff_neither_see_nor_clear_a_members_mark(api, api_for, admin, member):
    (theirs := api_for(member)).send(*turn())
    assert marked(api) == []
    assert "not yet looked at: dismiss" not in words_on("/", admin)
    words_on(page_of(api), admin)
    assert signed_in(admin).post(f"{page_of(api)}seen/").status_code == 403
    assert marked(theirs) == ["s"]
    assert "not yet looked at: dismiss" in words_on("/", member)


@pytest.mark.parametrize("name", [CLAUDE, CODEX])
def test_imported_history_is_neither_marked_nor_announced(ledger, name):
    events = [one for path in sample(name) for one in events_in(path)]
    ledger.send(*events, now=timezone.now() + timedelta(days=3_650))
    assert ledger.sessions.exclude(finished_at=None).exists()
    assert not ledger.sessions.filter(unseen=True).exists()
    assert not Alert.objects.exists()


def test_an_import_marks_only_what_has_just_ended(api):
    api.send(*turn("old", began=1_000, ended=960), *turn("new", began=100, ended=60))
    assert marked(api) == ["new"]
