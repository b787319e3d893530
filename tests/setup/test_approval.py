"""`ullage setup --url` with no token, and the Machines page."""

import re
import subprocess
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from sessions_app.models import AuditEntry, JoinRequest, Machine, Token
from sessions_app.views import joining
from tests.support import eventually
from tests.support.pages import signed_in, words_on
from ullage.client.home import find_server
from ullage.client.origin import installed_version

PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)


def code_shown_by(setup):
    return next(filter(None, (re.search(r"code=(\S+)", line) for line in setup.stdout)))[1]


def start(source="laptop"):
    return Client().post("/api/join/start", {"source": source})


def collect(asked):
    return Client().post("/api/join/collect", {"secret": asked["secret"]})


def test_a_code_approved_in_the_browser_gives_the_machine_its_own_token(laptop, server, member):
    laptop.env["ULLAGE_SOURCE"] = "annas-mac"
    with laptop.start("setup", "--yes", "--url", server.url, **PIPES) as setup:
        code, browser = code_shown_by(setup), signed_in(member)
        assert "Let annas-mac report as you?" in browser.get(f"/machines/approve/?code={code}").text
        browser.post("/machines/approve/", {"code": code.lower().replace("-", " ")})
        assert "as member" in setup.stdout.read()
    token = Token.objects.find(find_server(laptop.data, None, None).token)
    assert (setup.returncode, token.user, token.scope) == (0, member, "ingest")
    assert f"{installed_version()} claude-code, codex" in words_on("/machines/", member)

    with laptop.start("watch", stdout=subprocess.PIPE) as watcher:
        eventually(lambda: "annas-mac connected" in words_on("/machines/", member))
        watcher.terminate()
    browser.post(f"/machines/tokens/{token.pk}/revoke/")
    assert "annas-mac revoked" in words_on("/machines/", member)
    assert "token" in laptop.run("doctor").output.partition("FAIL")[2]


def test_a_refused_code_changes_nothing(laptop, server, member):
    before = laptop.everything()
    with laptop.start("setup", "--url", server.url, **PIPES) as setup:
        print("y", file=setup.stdin, flush=True)  # An answer, and no token.
        signed_in(member).post("/machines/approve/", {"code": code_shown_by(setup), "refuse": ""})
        assert "refused in the browser" in setup.stderr.read()
    assert (setup.returncode, laptop.everything()) == (1, before)


def test_a_code_gives_one_token_to_the_one_who_asked_and_only_for_ten_minutes(admin, member):
    asked, late = start().json(), start("late").json()
    assert collect(asked).status_code == 202
    signed_in(member).get(f"/machines/approve/?code={asked['code']}")
    assert collect(asked).status_code == 202
    for user in (member, admin):
        signed_in(user).post("/machines/approve/", {"code": asked["code"]})
    assert collect({"secret": asked["code"]}).status_code == 404
    assert Token.objects.find(collect(asked).json()["token"]).user == member
    assert collect(asked).status_code == 404
    JoinRequest.objects.update(created_at=timezone.now() - timedelta(minutes=10))
    assert signed_in(member).post("/machines/approve/", {"code": late["code"]}).status_code == 404
    assert collect(late).status_code == 404


@pytest.mark.parametrize("source", ["", "a\0b", "x" * 5000])
def test_a_bad_name_is_refused(admin, source):
    assert start(source).status_code == 422


def test_strangers_cannot_fill_the_database_with_requests(admin, monkeypatch):
    monkeypatch.setattr(joining, "MOST_WAITING", 2)
    assert [start().status_code for _ in range(3)] == [200, 200, 429]


def test_a_silent_machine_comes_first(api, api_for, admin, member):
    for sender, source in ((api, "desk"), (api_for(member), "lost")):
        sender.http.put("/machine", json={"source": source, "agents": ["codex"]})
    Machine.objects.filter(source="lost").update(heard_at=timezone.now() - timedelta(days=4))
    assert re.search("lost member silent .* desk admin reporting", words_on("/machines/", admin))
    assert "desk" not in words_on("/machines/", member)


def test_revoking_a_machine_ends_every_token_that_it_joined_with(member):
    for _ in range(2):
        asked = start().json()
        signed_in(member).post("/machines/approve/", {"code": asked["code"]})
        collect(asked)
    tokens = Token.objects.usable().filter(user=member)
    made = AuditEntry.objects.filter(kind="token", owner_id=member.pk)
    assert [entry.actor for entry in made] == ["member"] * 2
    signed_in(member).post(f"/machines/tokens/{tokens.latest('pk').pk}/revoke/")
    assert not tokens.exists()
