import httpx

from tests.support import event, reading


def names(page):
    return [session["session"] for session in page["items"]]


def test_sessions_are_filtered_searched_and_paged(api):
    api.send(
        event("open", "a", provider="Local", model="qwen3", project="100%_done"),
        event("open", "b", provider="openai", model="gpt-5", parent="a"),
        event("close", "b"),
    )
    api.send(event("open", "c"), source="desktop")
    assert names(api.get("/sessions", provider="local")) == ["a"]
    assert names(api.get("/sessions", state="closed", model="gpt-5")) == ["b"]
    assert names(api.get("/sessions", source="desktop")) == ["c"]
    assert names(api.get("/sessions", q="% QWEN")) == ["a"]

    first = api.get("/sessions", limit=2)
    rest = api.http.get(first["next"]).json()
    assert (names(first), names(rest), rest["next"]) == (["c", "b"], ["a"], None)


def test_the_history_keeps_a_late_reading_that_the_meter_ignored(api):
    api.send(reading(2, at="2026-01-02T00:00:00Z"), reading(1, at="2026-01-01T23:00:00+23:00"))
    history = [(e["type"], e["used"], e["at"]) for e in api.items("events")]
    assert history == [
        ("usage_update", 2, "2026-01-02T00:00:00Z"),
        ("usage_update", 1, "2026-01-01T00:00:00Z"),
    ]
    assert api.session()["used"] == 2


def test_members_see_their_own_sessions_and_staff_see_all(api, api_for, member):
    own = api_for(member)
    api.send(reading(1, None, "theirs"))
    own.send(reading(1, None, "mine"))
    assert names(own.get("/sessions")) == ["mine"]
    assert names(api.get("/sessions")) == ["mine", "theirs"]
    for route in ("", "/events", "/corrections"):
        path = f"/sessions/{api.session('theirs')['id']}{route}"
        assert (api.http.get(path).status_code, own.http.get(path).status_code) == (200, 404)


def test_a_token_does_no_more_than_its_scope_and_its_user_allow(server, api, api_for, admin):
    assert httpx.get(f"{server.url}/api/v1/sessions", trust_env=False).status_code == 401
    assert api_for(admin, "ingest").http.get("/sessions").status_code == 403
    assert api_for(admin, "read").http.get("/limits").status_code == 403
    assert api.http.get("/limits").status_code == 200
    admin.is_staff = False
    admin.save()
    assert api.http.get("/limits").status_code == 403


def test_bad_queries_are_named(api):
    for query, name in (
        ({"state": "asleep"}, "state"),
        ({"q": "\0"}, "q"),
        ({"limit": 0}, "limit"),
    ):
        reply = api.http.get("/sessions", params=query)
        assert (reply.status_code, reply.json()["error"].partition(":")[0]) == (422, name)
    assert api.http.get(f"/sessions/{'9' * 30}").status_code == 404
    assert "/api/v1/sessions/{id}/corrections" in api.get("/openapi.json")["paths"]


def test_limits_put_disagreements_first_with_their_evidence(server, api, register):
    register(calm=8000, cut=4096)
    api.send(event("open", "a", provider="local", model="calm"), reading(1, 8000, "a"))
    api.send(event("open", "b", provider="local", model="cut"), reading(1, 128_000, "b"))
    api.send(event("open", "c", provider="nobody"))
    api.settled("a"), api.settled("b")
    limits = api.get("/limits")
    cut, calm = limits["items"]
    assert (cut["model"], cut["disputed"], calm["disputed"]) == ("cut", True, False)
    assert (cut["served"], cut["agent_claims"], cut["sessions"]) == (4096, [128_000], 1)
    assert (cut["served_field"], cut["corrections_applied"]) == ("/v1/models max_model_len", 1)
    assert "--max-model-len 128000" in cut["explanation"]
    assert limits["unregistered"] == [{"name": "nobody", "sessions": 1}]
