import csv
import io

from django.test import Client

from sessions_app.models import Request
from tests.support import event, reading
from tests.support.database import assert_exact
from tests.support.ledger import request

NOTHING = dict.fromkeys(
    ["requests", "input", "output", "cache_read", "cache_write", "reasoning"], 0
)


def test_a_session_gives_its_usage_cost_and_requests(api):
    api.send(
        event("open", provider="openai", model="gpt-4o"),
        request("a", 1000, output=100, cache_read=400, reasoning=10),
        request("b", 50, "child", model="private"),
        event("open", "child", parent="s"),
    )
    session = api.session()
    own = {"requests": 1, "input": 1000, "output": 100, "cache_read": 400, "reasoning": 10}
    assert (session["usage"]["own"], session["usage"]["inherited"]) == (NOTHING | own, NOTHING)
    assert session["usage"]["nested"]["input"] == 50
    assert (session["cost"]["estimated"], session["cost"]["currency"]) == ("0.003", "USD")
    assert api.session("child")["cost"]["unpriced_models"] == ["private"]
    assert [(r["request"], r["model"], r["cost"]) for r in api.items("requests")] == [
        ("a", "gpt-4o", "0.003")
    ]


def test_the_report_groups_narrows_and_keeps_to_what_the_user_may_see(api, api_for, member):
    api.send(event("open", agent="goose", project="web", provider="p"))
    api.send(request("a", 1, model="m", at="2026-03-01T10:00:00Z"))
    api.send(request("b", 20, model="m", at="2026-03-02T10:00:00Z"))
    api_for(member).send(request("a", 300, at="2026-03-02T11:00:00Z"))
    for group_by, expected in {
        "day": {"2026-03-01": 1, "2026-03-02": 320},
        "user": {"admin": 21, "member": 300},
        "model": {None: 300, "m": 21},
        "provider": {None: 300, "p": 21},
        "project": {None: 300, "web": 21},
        "agent": {None: 300, "goose": 21},
    }.items():
        items = api.get("/usage", group_by=group_by)["items"]
        assert {item[group_by]: item["input"] for item in items} == expected
    narrowed = api.get("/usage", since="2026-03-02", until="2026-03-02T11:00:00Z")
    assert narrowed["total"] == NOTHING | {"requests": 1, "input": 20, "output": 1}
    assert api_for(member).get("/usage")["total"]["input"] == 300


def test_csv_keeps_a_formula_as_text(server, api):
    api.send(event("open", project="=1+1"), request("a", model="@evil"))
    reply = api.http.get("/usage", params={"group_by": "project", "format": "csv"})
    (row,) = csv.DictReader(io.StringIO(reply.text))
    assert (row["project"], row["input"], row["unpriced_models"]) == ("'=1+1", "100", "'@evil")


def test_a_budget_covers_subagents_and_an_agent_cannot_lift_it(api, api_for, admin, member):
    agent = api_for(admin, "ingest")
    api.send(request("a", 59), event("open", "child", parent="s"))
    path = f"/sessions/{api.session()['id']}/budget"

    def stops(session):
        return agent.get("/budget", source="laptop", session=session)["stop"]

    assert api.http.put(path, json={"tokens": 100}).json()["tokens_used"] == 60
    assert not stops("child")
    api.send(request("b", 39, "child"))
    assert (stops("s"), stops("child"), stops("unknown")) == (True, True, False)
    assert agent.http.put(path, json={}).status_code == 403
    assert api_for(member).http.put(path, json={}).status_code == 404
    assert api.http.put(path, json={"token": 5}).status_code == 422

    api.http.put(path, json={"cost": "0.50", "currency": "usd"})
    assert not stops("s")
    api.send(reading(1, cost={"amount": 0.5, "currency": "USD"}))
    assert "0.5 usd is spent" in agent.get("/budget", source="laptop", session="s")["reason"]
    assert api.http.put(path, json={}).json() is None
    assert not stops("s")


def test_setting_a_price_prices_the_requests_already_stored(api, admin):
    api.send(request("a", 2_000_000, output=0, model="private"))
    client = Client()
    client.force_login(admin)
    client.post("/admin/sessions_app/price/add/", {"model": "private", "input": "0.5", "output": 1})
    assert (api.session()["cost"]["estimated"], api.get("/usage")["cost"]) == ("1", {"USD": "1"})
    assert_exact()


def test_verify_names_a_total_that_differs_from_its_rows(server, api):
    api.send(request("a"))
    Request.objects.update(input=101)
    result = server.run("verify")
    assert result.returncode == 1
    assert "session" in result.stdout
    assert "input=100" in result.stdout
    assert "input=101" in result.stdout
