from sessions_app.models import Tally
from tests.support import event, reading
from tests.support.database import assert_exact
from tests.support.ledger import request


def on_board(api):
    return [session["session"] for session in api.get("/board")["items"]]


def edit(api, name="s", **edits):
    return api.http.patch(f"/sessions/{api.session(name)['id']}", json=edits)


def test_a_persons_title_outlasts_the_senders_and_is_searched(api):
    api.send(event("open", title="first"))
    assert edit(api, title="Mine").json()["title"] == "Mine"
    api.send(event("configure", title="second"))
    assert [s["label"] for s in api.get("/sessions", q="mine")["items"]] == ["Mine"]
    assert edit(api, title="").json()["title"] == "second"


def test_an_archived_session_keeps_its_usage_and_returns_with_its_next_turn(api):
    api.send(event("state", state="working"), request("r"), event("open", "child", parent="s"))
    assert edit(api, archived=True).json()["archived"]
    api.send(reading(500), event("state", state="idle"))
    assert (on_board(api), api.spent()) == ([], (1, 100))
    api.send(event("state", state="working"))
    assert on_board(api) == ["s"]


def archived(api):
    return {one["session"] for one in api.get("/sessions")["items"] if one["archived"]}


def test_an_archived_parent_returns_with_the_subagents_that_are_in_mid_turn(api):
    parents = {"busy": "s", "done": "s", "between": "s", "deep": "between", "apart": "s"}
    api.send(*(event("open", name, parent=parent) for name, parent in parents.items()))
    api.send(*(event("state", name, state="working") for name in ("busy", "apart")))
    api.send(event("state", "deep", state="waiting"))
    edit(api, "apart", archived=True)
    edit(api, archived=True)
    api.send(event("state", state="working"))
    assert archived(api) == {"done", "apart"}


def test_a_subagent_that_opens_under_an_archived_parent_is_archived_until_it_works(api):
    api.send(event("state", state="working"))
    edit(api, archived=True)
    api.send(event("open", "child", parent="s"))
    assert archived(api) == {"s", "child"}
    api.send(event("state", "child", state="working"))
    assert archived(api) == set()


def test_deleting_takes_the_subagents_and_their_usage_and_leaves_the_fork(api):
    cost = {"amount": 2, "currency": "USD"}
    api.send(event("open", project="gone"), request("r1"), reading(5, cost=cost))
    api.send(event("open", "child", parent="s"), request("r2", 20, "child", model="gpt-5"))
    api.send(event("open", "fork", forked_from="s", project="kept"), request("r3", 3, "fork"))
    assert api.http.delete(f"/sessions/{api.session()['id']}").status_code == 204
    assert (on_board(api), api.spent(), api.get("/usage")["cost"]) == (["fork"], (1, 3), {})
    assert set(Tally.objects.values_list("project", flat=True)) == {"kept"}
    api.send(reading(9, session="fork"), request("r1"))
    assert (api.session("fork")["forked_from"], api.session()["usage"]["own"]["requests"]) == (
        None,
        1,
    )
    assert_exact()


def test_deleting_the_only_priced_subagent_lets_the_parents_own_cost_count(api):
    api.send(reading(5, cost={"amount": 2, "currency": "USD"}), event("open", "child", parent="s"))
    api.send(request("r", 20, "child", model="gpt-5"))
    api.http.delete(f"/sessions/{api.session('child')['id']}")
    assert api.get("/usage")["cost"] == {"USD": "2"}
    assert_exact()


def test_neither_an_agents_token_nor_another_member_may_edit(api, api_for, admin, member):
    api.send(event("open"))
    path = f"/sessions/{api.session()['id']}"
    for other, status in (
        (api_for(admin, "ingest"), 403),
        (api_for(admin, "read"), 403),
        (api_for(member), 404),
    ):
        assert other.http.delete(path).status_code == status
        assert other.http.patch(path, json={"archived": True}).status_code == status
    assert on_board(api) == ["s"]


def test_deleting_what_explained_another_sessions_counter_leaves_that_unattributed(api):
    totals = {"requests": 0, "input": 900, "output": 0}
    api.send(event("aggregate", since="2026-01-01T00:00:00Z", totals=totals))
    api.send(request("r", 400, context=False), source="another source")
    (copy,) = api.get("/sessions", source="another source")["items"]
    assert api.get("/usage")["unattributed"]["input"] == 500
    api.http.delete(f"/sessions/{copy['id']}")
    assert api.get("/usage")["unattributed"]["input"] == 900
    assert_exact()
