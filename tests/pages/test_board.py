import re

import pytest
from django.utils import timezone

from sessions_app.ledger.report import Slice
from sessions_app.ledger.top_sessions import top_sessions
from sessions_app.models import Budget
from sessions_app.models.viewer import STAFF
from sessions_app.pages.board import Board
from tests.support import event
from tests.support.ledger import request
from ullage.meter_text import agent_label, compact

LONG_AGO = "2020-01-01T00:00:00Z"


def board(**query):
    return Board.for_viewer(STAFF, query)


def listed(**query):
    return [session.name for session, _, _ in board(**query).lines()[1]]


def states():
    """What each row's State cell says, by the row's name."""
    rows = re.findall(
        r'<a id="open.*?>(.*?)</a>.*?class="doing">(.*?)</td>',
        str(board().fragments()["list"]),
        re.DOTALL,
    )
    return {name: re.findall(r">([^<>]+)</span>", cell) for name, cell in rows}


def test_search_ignores_case_in_any_script(ledger):
    typed_for = {
        "Übersetzung": ["übersetzung", "ÜBERSETZ", "u\u0308bersetzung"],
        "Cafe\u0301 menu": ["CAFÉ", "menu café"],
        "Große Straße": ["STRASSE", "GROẞE"],
        "Перевод": ["перевод", "ПЕРЕВОД"],
        "ΟΔΟΣΤΡΩΜΑ": ["οδος", "οδοστρωμα"],
        "İstanbul ılık": ["istanbul", "İSTANBUL", "ILIK"],
        "ＡＰＩ 翻訳": ["api", "翻訳"],
        "100% a_b\\c": ["%", "_", "\\", "A_B"],
    }
    ledger.send(*(event("open", str(n), title=title) for n, title in enumerate(typed_for)))
    for n, words in enumerate(typed_for.values()):
        assert {word: listed(q=word) for word in words} == {word: [str(n)] for word in words}


def test_every_searched_field_and_the_apis_filters_ignore_case(api):
    fields = ("title", "project", "agent", "provider", "model")
    api.send(*(event("open", name, **{name: f"Ö{name}"}) for name in fields))
    api.send(event("open", "Öname"), source="Ösource")
    for name in (*fields, "name", "source"):
        assert len(api.get("/sessions", q=f"ö{name}")["items"]) == 1, name
    assert len(api.get("/sessions", provider="öPROVIDER")["items"]) == 1


def test_a_menu_names_each_once_and_reaches_as_far_as_the_list(ledger):
    ledger.send(event("open", "a", provider="Ollama"), event("open", "b", provider="ollama"))
    ledger.source = "Büro"
    ledger.send(event("open", "old", provider="vllm", at=LONG_AGO))
    ledger.source = "BÜRO"
    ledger.send(event("open", "gone", provider="lmstudio"))
    ledger.sessions.filter(name="old").update(updated_at=LONG_AGO)
    ledger.sessions.filter(name="gone").update(archived_at=timezone.now())

    assert board().choices("provider") == ["ollama"]
    assert board(provider="OLLAMA").choices("provider") == ["OLLAMA"]
    assert listed(provider="OLLAMA") == ["b", "a"]
    assert board(state="all").choices("provider") == ["ollama", "vllm"]
    assert board(state="all").choices("source") == ["Büro", "laptop"]
    assert board(state="archived").choices("provider") == ["lmstudio"]
    assert board(q="o").choices("source") == ["BÜRO", "laptop"]
    assert sorted(listed(q="o", source="BÜRO")) == ["gone", "old"]


def test_a_menu_holds_hundreds_of_names(ledger):
    ledger.send(*(event("open", str(n), provider=f"p{n}") for n in range(150)))
    assert len(board().choices("provider")) == 150


def test_usage_counts_a_provider_once_under_its_spellings(ledger):
    ledger.send(request("a", 100, "a", provider="Ollama"), request("b", 20, "b", provider="ollama"))
    assert [(name, line.counts.input) for name, line in ledger.report("provider").lines] == [
        ("ollama", 120)
    ]
    assert ledger.report(labels={"provider": "ollama"}).total.counts.input == 120


@pytest.mark.parametrize("depth", [1, 3, 4, 9])
def test_a_waiting_subagent_lifts_all_above_it_and_is_shown(ledger, depth):
    chain = [f"level-{n}" for n in range(depth + 1)]
    ledger.send(event("open", chain[0]))
    ledger.send(*(event("open", chain[n + 1], parent=chain[n]) for n in range(depth)))
    ledger.send(*(event("open", f"calm-{n}", parent=chain[0]) for n in range(5)))
    ledger.send(event("open", "newer"))
    assert listed()[0] == "newer"
    ledger.send(event("state", chain[-1], state="waiting"))
    assert listed() == [*chain, "calm-4", "calm-3", "calm-2", "newer"]


def test_calm_subagents_below_the_third_level_are_counted(ledger):
    ledger.send(*(event("open", str(n + 1), parent=str(n)) for n in range(5)))
    rows = [(session.name, folded) for session, _, folded in board().lines()[1]]
    assert rows == [("0", 0), ("1", 0), ("2", 0), ("3", 1)]


def test_a_failed_turn_is_not_plain_idle_until_the_next_begins(ledger):
    for outcome in ("failed", "cancelled", "completed"):
        ledger.send(event("state", outcome, state="working"))
        ledger.send(event("state", outcome, state="idle", outcome=outcome))
    assert states() == {"failed": ["failed"], "cancelled": ["idle"], "completed": ["idle"]}
    ledger.send(event("state", "failed", state="working"))
    assert states()["failed"] == ["working"]
    ledger.send(event("state", "failed", state="idle", outcome="failed"), event("close", "failed"))
    assert states()["failed"] == ["closed", "failed"]


def test_a_spent_budget_shows_on_every_session_that_it_stops(ledger):
    ledger.send(event("open"), event("open", "a", parent="s"), event("open", "b", parent="a"))
    ledger.send(event("open", "other"), event("state", "b", state="working"))
    budget = Budget.objects.create(session=ledger.session(), tokens=500)
    calm = {"s": ["idle"], "a": ["idle"], "b": ["working"], "other": ["idle"]}
    assert states() == calm
    ledger.send(request("r", 600, "b"))
    spent = ["budget spent"]
    assert states() == calm | {"s": spent, "a": spent, "b": ["working", *spent]}
    assert "budget spent" in str(board(state="working").fragments()["list"])
    budget.delete()
    assert states() == calm


def test_usage_lists_a_session_under_the_models_that_it_used_then(ledger, client):
    ledger.send(event("open", agent="first", model="gpt-4o"), request("a", 100))
    ledger.send(event("open", agent="second", model="gpt-5"), request("b", 900))
    ledger.send(event("configure", model="unused"))

    def names(**labels):
        ((_, line),), _ = top_sessions(Slice(STAFF, labels=labels), 10)
        return line.models, line.agents

    assert names(model="gpt-4o") == names(agent="first") == (["gpt-4o"], ["first"])
    assert names() == (["gpt-5", "gpt-4o"], ["second", "first"])
    client.force_login(ledger.sender.token.user)
    page = client.get("/usage/?model=gpt-4o").text
    assert '<td class="wide">gpt-4o <span class="muted">first' in page
    assert "unused" not in page


def test_only_known_adapters_lose_part_of_their_name():
    for name in ("my-agent", "my-acp", "billing/support", "@acme/review-agent", "goose", ""):
        assert agent_label(name) == name
    assert agent_label("@agentclientprotocol/claude-agent-acp") == "claude"
    assert agent_label("@agentclientprotocol/codex-acp") == "codex"


def test_a_short_figure_has_no_exponent():
    assert compact(12_340_000_000_000) == "12.34T"
