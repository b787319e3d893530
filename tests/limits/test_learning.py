"""What one session shows of an agent, and what later sessions make of it."""

from datetime import timedelta
from itertools import chain, permutations

import pytest
from django.utils import timezone

from sessions_app.models import Alert
from tests.support import event, reading
from tests.support.ledger import request


def opened(name="s", agent="claude-code", model="claude-opus-4-5", **fields):
    return event("open", name, agent=agent, provider="anthropic", model=model, **fields)


def compacted(name, before, days_ago, automatic=True):
    at = (timezone.now() - timedelta(days=days_ago)).isoformat()
    return opened(name, at=at), event("compaction", name, before=before, automatic=automatic, at=at)


def point(api, name="s"):
    session = api.session(name)
    return session["compacts_at"], session["compacts_at_origin"]


def test_the_newest_automatic_compaction_holds_for_that_users_agent_and_window(
    api, api_for, member
):
    other = api_for(member)
    api.send(opened("live", "@agentclientprotocol/claude-agent-acp"))
    assert point(api, "live") == (167_000, "habit")

    api.send(*compacted("newer", 155_000, 2))
    api.send(*compacted("older", 171_000, 9), *compacted("asked", 90_000, 1, automatic=False))
    api.send(opened(), opened("long", model="claude-opus-4-7"), opened("else", "opencode"))
    other.send(opened("theirs"))

    assert point(api) == point(api, "live") == (155_000, "observed")
    assert (point(api, "long"), point(api, "else")) == ((967_000, "habit"), (None, None))
    assert point(other, "theirs") == (167_000, "habit")
    assert [api.items("compactions", n)[0]["automatic"] for n in ("newer", "asked")] == [
        True,
        False,
    ]


def test_senders_that_name_no_agent_learn_only_for_themselves(api):
    api.send(reading(800, 1_000), reading(5, 1_000, "other"))
    api.send(event("compaction", after=100, automatic=True), event("configure", limit=990))
    assert (point(api), point(api, "other")) == ((800, "observed"), (None, None))


@pytest.mark.parametrize("disproved_in", ["s", "next"])
def test_a_disproved_size_is_not_remembered_for_later_sessions(api, disproved_in):
    model = "claude-opus-4-7"
    api.send(opened(model=model), reading(9_000, 200_000))
    api.send(opened("next", model=model))
    assert api.session("next")["limit"]["origin"] == "remembered"

    api.send(reading(360_000, session=disproved_in))
    api.send(opened("later", model=model))
    limits = [api.session(name)["limit"] for name in (disproved_in, "later")]
    assert [(one["tokens"], one["disputed"]) for one in limits] == [(10**6, True), (10**6, False)]


def test_the_alert_and_the_board_warn_before_claude_code_compacts(api):
    api.send(opened(project="shop"), reading(150_000))
    assert (Alert.objects.count(), api.get("/board")["summary"]["near"]) == (0, 0)

    api.send(reading(152_000))
    alert = Alert.objects.get()
    assert alert.title == "shop is 15K tokens from compacting"
    assert alert.text.startswith(
        "152,000 of 200,000 tokens (76%). The agent compacts at about 167,000."
    )
    assert api.get("/board")["summary"]["near"] == 1
    assert "will compact soon" in api.session()["warnings"][0]


LONG = "claude-opus-4-7"


def history(name, days_ago, kind, **fields):
    at = (timezone.now() - timedelta(days=days_ago)).isoformat()
    return opened(name, model=LONG, at=at), event(kind, name, at=at, **fields)


def by_itself(name="old", days_ago=5, before=170_000, automatic=True):
    return history(name, days_ago, "compaction", before=before, automatic=automatic)


def window(api, name="s"):
    limit = api.session(name)["limit"]
    assert not limit["disputed"]
    return limit["tokens"], limit["origin"]


def test_a_window_that_a_compaction_showed_holds_for_that_users_agent_and_model(
    api, api_for, member, admin, client
):
    api.send(opened("live", "@agentclientprotocol/claude-agent-acp", LONG))
    api.send(*by_itself())
    api.send(opened(model=LONG), opened("alias", model="opus"))
    api.send(request("r", session="alias", model=LONG))
    assert {window(api, name) for name in ("s", "live", "alias")} == {(200_000, "stock")}
    assert point(api) == (170_000, "observed")
    client.force_login(admin)
    page = client.get(f"/sessions/{api.session()['id']}", follow=True).text
    assert "Shown by where another session with this agent and model compacted" in page

    api.send(opened("asked", model=f"{LONG}[1m]"), opened("newer", model="claude-opus-5"))
    api.send(opened("else", "opencode", LONG))
    (other := api_for(member)).send(opened("theirs", model=LONG))
    unmoved = [window(api, name) for name in ("asked", "newer", "else")]
    assert {*unmoved, window(other, "theirs")} == {(10**6, "catalog")}


@pytest.mark.parametrize(
    "events",
    [
        by_itself(automatic=False),
        by_itself(before=100_000),
        (*history("old", 6, "usage_update", used=5, size=10**6), *by_itself()),
    ],
)
def test_a_compaction_that_shows_no_window_carries_none_over(api, events):
    api.send(*events, opened(model=LONG))
    assert window(api)[0] == 10**6


def test_a_larger_prompt_ends_it_for_every_session(api):
    api.send(*by_itself(), opened(model=LONG), opened("live", model=LONG), reading(200_000))
    assert window(api) == (200_000, "stock")
    api.send(reading(201_000), opened("later", model=LONG))
    assert {window(api, name) for name in ("s", "live", "later")} == {(10**6, "catalog")}
    assert window(api, "old") == (200_000, "stock")


@pytest.mark.parametrize("against", [{"used": 300_000}, {"used": 5, "size": 10**6}])
@pytest.mark.parametrize(("days_ago", "tokens"), [(9, 200_000), (1, 10**6)])
@pytest.mark.parametrize("order", permutations(range(3)))
def test_the_newest_evidence_decides_in_any_order(ledger, against, days_ago, tokens, order):
    parts = [by_itself(), history("large", days_ago, "usage_update", **against)]
    parts.append((opened("live", model=LONG),))
    for index in order:
        ledger.send(*parts[index])
    ledger.send(opened(model=LONG))
    assert [ledger.session(name).meter.limit.tokens for name in ("s", "live")] == [tokens] * 2


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_newest_size_is_remembered_in_whatever_order_history_comes(ledger, order, together):
    names, sizes = {"agent": "mine", "provider": "p", "model": "m"}, (64_000, 8_000, 64_000)
    sessions = [
        [event("open", f"{n}", at=at, **names), reading(5, sizes[n], f"{n}", at=at)]
        for n in order
        for at in [f"2026-01-0{n + 1}T00:00:00Z"]
    ]
    for events in [chain(*sessions)] if together else sessions:
        ledger.send(*events)
    limit = ledger.send(event("open", **names)).session().meter.limit
    assert (limit.tokens, limit.origin) == (64_000, "remembered")


@pytest.mark.parametrize("days", [(1, 9), (9, 1)])
def test_a_size_that_the_newest_session_disproved_is_not_remembered(ledger, days):
    names = {"agent": "mine", "provider": "p", "model": "m"}
    for day in days:
        name, at = f"{day}", f"2026-01-0{day}T00:00:00Z"
        ledger.send(event("open", name, at=at, **names), reading(10, 200_000, name, at=at))
        ledger.send(request(name, 400_000 if day == 9 else 100, name, at=at))
    assert ledger.send(event("open", **names)).session().meter.limit.origin == "unknown"
