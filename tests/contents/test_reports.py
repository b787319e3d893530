from django.utils import timezone

from sessions_app.models import CacheMiss, Session, ToolUse
from tests.support import event, eventually, reading
from tests.support.contents import cached, sized
from tests.support.pages import signed_in, words_on


def a_costly_session():
    """A shell result of 48,000 is written once and read eight times. Then the cache expires."""
    shell = sized("tool_results", 47_996, tool="Bash", file="<b>build.log")
    definitions = sized("baseline", 61_996, part="tool_definitions", tool="mcp__jira__search")
    searches = [sized("tool_results", 496, tool=f"mcp__jira__{name}") for name in ("get", "list")]
    return [
        event("open", project="shop", limit=200_000, at="2026-01-01T00:00:00Z"),
        cached("a", 0, 0, 70_000, definitions, sized("user", 96)),
        cached("b", 1, 70_000, 48_000, shell),
        *(cached(f"c{n}", 2 + n, 118_000, 0) for n in range(8)),
        cached("d", 900, 0, 119_000, *searches),
    ]


def test_the_api_ranks_tools_and_sums_waste(api):
    api.send(*a_costly_session())
    api.send(*a_costly_session())
    tools = [
        (t["name"], t["count"], t["tokens"], t["cost"]) for t in api.get("/usage/tools")["items"]
    ]
    # Twice at 3.75 a million, and eight times at 0.30.
    assert tools == [("Bash", 1, 48_000, "0.4752"), ("mcp__jira", 2, 1_000, "0.00375")]
    waste = api.get("/usage/cache-misses")
    assert (waste["total"]["tokens"], waste["total"]["cost"]) == (118_000, "0.4071")
    names = {key: [row["name"] for row in rows] for key, rows in waste["by"].items()}
    assert names == {"cause": ["expired"], "project": ["shop"], "model": ["claude-sonnet-4-6"]}
    assert api.get("/usage/cache-misses", since="2026-02-01T00:00:00Z")["total"]["count"] == 0

    path = f"/sessions/{api.session()['id']}"
    (miss,) = api.get(f"{path}/cache-misses")["items"]
    assert (miss["request"], miss["cause"], miss["cost"]) == ("d", "expired", "0.4071")
    assert api.get(f"{path}/composition", request="b")["tools"] == [
        {"name": "Bash", "tokens": 48_000}
    ]
    assert api.http.get(f"{path}/composition?request=none").status_code == 404


def test_a_rebuild_after_compacting_is_listed_and_is_no_waste(api):
    api.send(cached("a", 0, 0, 100_000), cached("b", 1, 10_000, 5_000, sized("summary", 5_000)))
    waste = api.get("/usage/cache-misses")
    assert (waste["total"]["count"], waste["rebuilds"]["tokens"]) == (0, 5_000)


def test_the_pages_say_what_to_do(api, admin):
    api.send(*a_costly_session())
    words = words_on(url := Session.objects.get().get_absolute_url(), admin)
    assert "MCP tool definitions take 31% of the window before you type" in words
    assert "One Bash result of 48K tokens has been re-read 9 times, for $0.48" in words
    assert "The cache was rebuilt once after a pause outlasted it, for $0.41" in words
    assert "to 118,000 · mostly one Bash result <b>build.log" in words
    assert "<b>build" not in signed_in(admin).get(url).text
    assert "$0.41 in 1 miss, of 118K tokens" in words_on("/usage/?period=all", admin)


def test_a_source_that_cannot_tell_says_so(api, admin):
    api.send(reading(5_000))
    assert "but not with what" in words_on(Session.objects.get().get_absolute_url(), admin)


def test_another_member_sees_none_of_it(api, api_for, member):
    api.send(*a_costly_session())
    assert api.get("/usage/tools")["items"]
    other, path = api_for(member, "read"), f"/sessions/{api.session()['id']}"
    assert other.get("/usage/tools")["items"] == []
    assert other.get("/usage/cache-misses")["total"]["count"] == 0
    for part in ("composition", "cache-misses"):
        assert other.http.get(f"{path}/{part}").status_code == 404


def test_deleting_a_session_takes_its_findings(api, admin):
    api.send(*a_costly_session())
    assert api.get("/usage/cache-misses")["total"]["count"] == 1
    signed_in(admin).post(f"{Session.objects.get().get_absolute_url()}delete/")
    assert (ToolUse.objects.count(), CacheMiss.objects.count()) == (0, 0)


def test_the_server_keeps_the_countdown_by_itself(server, api):
    api.send(cached("a", 0, 0, 100_000, start=timezone.now()))
    assert eventually(lambda: api.session()["cache"])["life_seconds"] == 300
    api.send(event("state", state="working"))
    assert api.session()["cache"] is None
