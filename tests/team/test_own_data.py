import json
from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from sessions_app.models import Deletion, Quota, Session
from sessions_app.writing import deletion
from tests.support import database, event, eventually, reading
from tests.support.ledger import request
from tests.support.pages import signed_in, words_on
from tests.support.team import person

EARLIER = (timezone.now() - timedelta(hours=1)).isoformat()


def work(name="s"):
    items = [{"category": "tool_results", "size": 9, "tool": "private", "file": "private"}]
    named = {"title": "private", "branch": "private", "metadata": {"a": "private"}}
    named["account"] = "private"
    cost = {"amount": "2", "currency": "EUR"}
    events = [
        event("open", name, id="open", project="shop", **named),
        request(f"{name}-1", 700, name, items=items),
        reading(700, 1000, name, cost=cost),
        event("state", name, state="waiting", reason="permission", tool="private"),
        event("limit", name, served=4096, host="private"),
        event("signal", name, signal="ask", reason="permission", tool="private"),
        event("open", f"{name}-sub", id="open", parent=name, title="private"),
        request(f"{name}-2", 50, f"{name}-sub"),
    ]
    return [one | {"at": EARLIER} for one in events]


def everything_stored():
    tables = apps.get_app_config("sessions_app").get_models()
    return str([list(table._base_manager.values_list()) for table in tables])


@pytest.fixture
def own(api_for, member):
    return api_for(member)


def test_a_server_that_keeps_spend_erases_all_else_of_a_deleted_session(own, api, member, settings):
    settings.ULLAGE_DELETED_SPEND = "keep"
    own.send(*work())
    path, before = f"/sessions/{own.session()['id']}", api.get("/usage")
    api.http.post("/budgets", json={"period": "month", "user": "member", "tokens": 1})
    assert own.http.delete(path).status_code == 204

    assert (own.http.get(path).status_code, own.get("/sessions")["items"]) == (404, [])
    own.send(*work())  # As a watcher would, that reads the file again.
    assert "private" not in everything_stored()
    assert (api.get("/usage"), own.get("/sessions")["items"]) == (before, [])
    assert "A deleted session" in words_on("/usage/?project=shop", member)
    database.assert_exact()

    own.send(request("later", 5))
    assert (own.session()["title"], own.session()["archived"], own.spent()) == (
        "private",  # Its sender has named it again since.
        False,
        (3, 755),
    )
    database.assert_exact()


def test_a_budget_of_staff_outlives_deleting_where_spend_is_kept(own, api, settings):
    settings.ULLAGE_DELETED_SPEND = "keep"
    own.send(*work())
    path = f"/sessions/{own.session()['id']}"
    api.http.put(f"{path}/budget", json={"tokens": 5})
    own.http.delete(path)
    assert own.get("/budget", session="s", source="laptop")["stop"]


def test_importing_an_erased_session_names_it_again_and_counts_nothing_twice(own, settings):
    settings.ULLAGE_DELETED_SPEND = "keep"
    own.send(*work())
    before = own.get("/usage")
    own.http.delete(f"/sessions/{own.session()['id']}")
    own.send(*(one | {"restore": True} if one["type"] == "open" else one for one in work()))
    assert (own.session()["title"], own.get("/usage")) == ("private", before)
    database.assert_exact()


@pytest.mark.parametrize(("spend", "left"), [("remove", (1, 9)), ("keep", (5, 1509))])
def test_a_member_deletes_all_their_data_and_nobody_elses(own, api, member, settings, spend, left):
    settings.ULLAGE_DELETED_SPEND = spend
    window = {
        "minutes": 300,
        "used_percent": 90,
        "resets_at": (timezone.now() + timedelta(hours=1)).isoformat(),
    }
    own.send(
        *work("a"),
        *work("b"),
        event("quota", "a", provider="openai", account="private", windows=[window]),
    )
    api.send(request("theirs", 9))
    signed_in(member).post("/me/delete/", {"name": "somebody"})
    assert len(own.get("/sessions")["items"]) == 4
    signed_in(member).post("/me/delete/", {"name": "member"})
    own.send(*work("a"))
    assert (own.get("/sessions")["items"], api.spent()) == ([], left)
    assert (Quota.objects.count(), Deletion.objects.count()) == (0, 0)
    assert "private" not in everything_stored()
    database.assert_exact()


def test_the_server_finishes_a_large_one_and_spares_what_came_later(
    server, own, member, monkeypatch
):
    monkeypatch.setattr(deletion, "ROWS_AT_ONCE", 0)
    own.send(*work("a"), *work("b"))
    assert not deletion.delete_data(member.pk)
    own.send(request("new", 5, "c"))
    eventually(lambda: not Deletion.objects.exists())
    assert ([one.name for one in Session.with_deleted.all()], own.spent()) == (["c"], (1, 5))


def test_the_export_has_all_of_ones_own_and_no_secret(own, api, member):
    own.send(*work())
    api.send(event("open", title="theirs"))
    text = own.http.get("/me/export").text
    rows = [json.loads(line) for line in text.splitlines()]
    assert [row["input"] for row in rows if row["table"] == "request"] == [700, 50]
    assert [row["data"]["title"] for row in rows if row.get("type") == "open"] == ["private"] * 2
    assert ("theirs" in text, member.tokens.get().digest in text) == (False, False)
    assert "Files' names, with --paths private" in words_on("/me/", member)


LATE = {"at": (timezone.now() - timedelta(minutes=5)).isoformat()}
ITEMS = [{"category": "tool_results", "size": 9, "tool": "private"}]
COUNTER = {
    "secondhand": True,
    "since": EARLIER,
    "totals": {"requests": 5, "input": 900, "output": 9},
}


@pytest.mark.parametrize(
    ("afterwards", "goes_on"),
    [
        ([request("late", 5_000, items=ITEMS, **LATE)], False),
        ([request("s-1", 700, output=900, at=EARLIER)], False),
        ([event("cost_update", cost={"amount": "5", "currency": "EUR"})], False),
        ([event("aggregate", **COUNTER)], False),
        ([event("state", state="idle", usage={"input": 2_000, "output": 9}, **LATE)], False),
        (
            [
                event("open", "new", parent="s", title="private", **LATE),
                request("of-new", 40, "new", **LATE),
            ],
            False,
        ),
        ([request("next", 1), request("late", 5_000, items=ITEMS, **LATE)], True),
    ],
    ids=["request", "final counts", "cost", "counter", "turn", "subagent", "once it has gone on"],
)
def test_kept_spend_includes_what_arrives_late(api_for, settings, afterwards, goes_on):
    settings.ULLAGE_DELETED_SPEND = "keep"
    control, own = api_for(person("control")), api_for(person("anna"))
    control.send(*work())
    unchanged = control.get("/usage")
    control.send(*afterwards)
    expected = control.get("/usage")
    control.http.delete(f"/sessions/{control.session()['id']}")

    own.send(*work())
    own.http.delete(f"/sessions/{own.session()['id']}")
    own.send(*afterwards)
    assert unchanged != expected == own.get("/usage")
    assert len(own.get("/sessions")["items"]) == goes_on
    assert "private" not in everything_stored()
    database.assert_exact()
