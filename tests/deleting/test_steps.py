"""A large deletion is hidden at once, and exact between any two of its steps."""

import random

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from sessions_app.jobs import repricing
from sessions_app.ledger.audit import discrepancies, tallied_days, tally_discrepancies
from sessions_app.models import DeletedRequest, Deletion, Event, Price, Request, Session, Tally
from sessions_app.writing import deletion
from tests.ledger.test_random_families import World
from tests.ledger.test_real_files import files_in, read
from tests.support import event, eventually, reading
from tests.support.database import assert_exact
from tests.support.deleting import hide, steps
from tests.support.ledger import Ledger, request
from tests.support.meters import stamp
from tests.support.transcripts import CLAUDE, SAMPLES


@pytest.fixture(autouse=True)
def _everything_is_large(monkeypatch):
    monkeypatch.setattr(deletion, "ROWS_AT_ONCE", 0)
    monkeypatch.setattr(deletion, "ROWS_PER_STEP", 3)
    monkeypatch.setattr(deletion, "SESSIONS_PER_STEP", 2)


def problems():
    wrong = [problem for one in Session.objects.all() for problem in discrepancies(one)]
    return wrong + [problem for day in tallied_days() for problem in tally_discrepancies(*day)]


def calls(count, session="s", **fields):
    return [request(f"{session}{n}", 100, session, model="gpt-5", **fields) for n in range(count)]


def signed_in(user):
    (client := Client()).force_login(user)
    return client


def test_it_is_hidden_at_once_and_its_progress_is_shown_to_its_owner(api, api_for, admin, member):
    api.send(event("open", title="Large"), *calls(9), event("open", "child", parent="s"))
    api.send(request("k", 7, "kept"))
    pk, client = api.session()["id"], signed_in(admin)
    assert api.http.delete(f"/sessions/{pk}").status_code == 204

    assert [one["session"] for one in api.get("/sessions")["items"]] == ["kept"]
    assert api.http.delete(f"/sessions/{pk}").status_code == 404
    assert client.get(f"/sessions/{pk}/").status_code == 404
    assert api_for(member).get("/deletions")["items"] == []
    for path in ("/", "/usage/?user=admin"):
        page = client.get(path).text
        assert "Deleting a session: 0% done" in page
        assert "Large" not in page

    shown = [[one["percent"] for one in api.get("/deletions")["items"]] for _ in steps()]
    assert shown == [[13], [27], [40], [54], [68], [81], [99], []]
    assert (api.spent(), Event.objects.count(), Session.with_deleted.count()) == ((1, 7), 1, 1)
    assert "Deleting" not in client.get("/").text


def test_a_subagents_calls_explain_its_parents_counter_at_every_step(ledger):
    totals = {"requests": 0, "input": 2_000, "output": 10}
    ledger.send(event("aggregate", since=stamp(0), totals=totals, at=stamp(9)))
    for name, parent in (("child", "s"), ("grandchild", "child")):
        ledger.send(event("open", name, parent=parent), *calls(5, name, at=stamp(1)))
    hide(ledger.session("grandchild"))
    next(steps())
    hide(ledger.session("child"))
    for _ in steps():
        assert (problems(), ledger.figures()) == ([], (1_000, 0, 0))
    assert (ledger.total().input, DeletedRequest.objects.count()) == (1_000, 10)


@pytest.mark.parametrize("seed", [3, 4])
def test_any_family_is_exact_at_every_step(ledger, seed):
    luck, world = random.Random(seed), World()
    for _ in range(8):
        getattr(world, luck.choice(["call", "nest", "fork", "save"]))(luck.choice(world.runs))
    ledger.send(*world.events)
    for n, session in enumerate(list(ledger.sessions.order_by("pk"))[::2]):
        cost = {"amount": 1, "currency": "USD", "whole_session": bool(n % 2)}
        ledger.send(reading(5, session=session.name, cost=cost))
    while sessions := list(ledger.sessions.order_by("pk")):
        hide(luck.choice(sessions))
        assert problems() == []
        next(steps())
        assert problems() == []
    list(steps())
    assert (Tally.objects.count(), Session.with_deleted.count()) == (0, 0)


def test_importing_it_again_meanwhile_loses_nothing(ledger):
    files = files_in(SAMPLES / CLAUDE)
    read(ledger, files)
    whole = ledger.total()
    for session in list(ledger.sessions.filter(parent=None)):
        hide(session)
    next(steps())
    read(ledger, files)
    assert problems() == []
    list(steps())
    assert ledger.total() == whole


def test_going_on_meanwhile_starts_a_new_session(api):
    api.send(*calls(5))
    api.http.delete(f"/sessions/{(old := api.session()['id'])}")
    api.send(request("new", 7))
    list(steps())
    assert (api.session()["id"] != old, api.spent()) == (True, (1, 7))


def test_a_new_price_meanwhile_leaves_all_exact(api):
    api.send(*calls(9), *calls(1, "kept"))
    api.http.delete(f"/sessions/{api.session()['id']}")
    Price.objects.create(model="gpt-5", input=1, output=1)
    repricing.reprice("gpt-5")
    assert_exact()
    list(steps())
    assert api.spent() == (1, 100)


def test_a_server_that_starts_goes_on_from_the_middle(unstarted_server, api, admin, member):
    Ledger(member).send(*calls(9))
    ledger = Ledger(admin).send(*calls(9), request("k", 7, "kept"))
    hide(ledger.session())
    deletion.delete_user(member)
    next(steps())
    unstarted_server.start()
    eventually(lambda: not api.get("/deletions")["items"])
    assert (api.spent(), User.objects.count()) == ((1, 7), 1)
    assert_exact()


@pytest.mark.parametrize("from_the_list", [False, True])
def test_a_user_is_gone_at_once_and_their_rows_step_by_step(
    api, api_for, admin, member, from_the_list
):
    theirs, client, browser = api_for(member), signed_in(admin), signed_in(member)
    for name in "abc":
        theirs.send(event("open", name, parent="s"), *calls(3, name))
    theirs.http.delete(f"/sessions/{theirs.session('c')['id']}")
    api.send(request("k", 7, "kept"))
    chosen = {"action": "delete_selected", "_selected_action": member.pk} if from_the_list else {}
    path = "/admin/auth/user/" + ("" if from_the_list else f"{member.pk}/delete/")
    page = client.post(path, {**chosen, "post": "yes"}, follow=True).text

    assert "Deleting the user member: 0% done" in page
    assert f"/user/{member.pk}/change" not in page
    assert [one["session"] for one in api.get("/sessions")["items"]] == ["kept"]
    assert theirs.http.post("/events", json={"events": []}).status_code == 401
    assert browser.get("/").status_code == 302
    for _ in steps():
        assert problems() == []
    assert (api.spent(), User.objects.get(), Request.objects.count()) == ((1, 7), admin, 1)


def test_a_small_user_is_wholly_gone_when_the_form_answers(api, admin, member, monkeypatch):
    monkeypatch.undo()
    Ledger(member).send(*calls(300))
    signed_in(admin).post(f"/admin/auth/user/{member.pk}/delete/", {"post": "yes"})
    assert (api.spent(), User.objects.get(), Deletion.objects.count()) == ((0, 0), admin, 0)


def test_the_confirmation_page_reads_no_usage(admin, member):
    Ledger(member).send(*calls(3))
    with CaptureQueriesContext(connection) as queries:
        page = signed_in(admin).get(f"/admin/auth/user/{member.pk}/delete/").text
    assert "1 session, with all usage" in page
    assert [q for q in queries if "_request" in q["sql"] or "_event" in q["sql"]] == []
