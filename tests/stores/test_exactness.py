"""Four agents' own stores, alone and beside the tap, against what the model really served."""

import pytest
from django.test import Client

from sessions_app.ledger.doubles import untraced_agent
from tests.support.stores import AGENTS, restored, stored_events, tapped_events, truth, writing_to

ORDERS = ["store", "store, tap", "tap, store"]

# Each session's own, inherited and nested input, then the fill of the largest.
RUNS = {
    "goose-fork": ([(17_000, 50_000, 0), (89_000, 0, 0)], 20_650),
    "goose-compaction": ([(5_000, 0, 0), (86_000, 0, 5_000)], 6_120),
    "goose-over-claude": ([(0, 0, 75_666), (5_000, 0, 0), (70_666, 0, 5_000)], 6_120),
    "opencode-fork": ([(17_000, 50_000, 0), (110_000, 0, 0)], 21_700),
    "opencode-compaction": ([(5_000, 0, 0), (86_000, 0, 5_000)], 6_120),
    "opencode-interrupted": ([(50_000, 0, 0)], 15_400),
    "gemini-resume": ([(89_000, 0, 0)], 20_650),
    "gemini-interrupted": ([(67_000, 0, 0)], 17_500),
    "qwen-resume": ([(110_000, 0, 0)], 21_700),
    "qwen-compaction": ([(15_000, 0, 0), (71_111, 0, 15_000)], 6_120),
}
LONGEST_REPLY = 700


def deliver(ledger, name, folder, order):
    sources = {"store": stored_events(restored(name, folder)), "tap": tapped_events(name)}
    if order == "as they happened":
        for event in sorted(sources["store"] + sources["tap"], key=lambda event: event["at"]):
            ledger.send(event)
    else:
        for source in [*order.split(", "), "store"]:
            ledger.send(*sources[source])


def page_of(ledger, session):
    client = Client()
    client.force_login(ledger.sender.token.user)
    return client.get(session.get_absolute_url()).text


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("agent", AGENTS)
def test_each_session_has_what_was_served_to_it(ledger, tmp_path, agent, order):
    deliver(ledger, agent, tmp_path / agent, order)
    served, found = truth(agent), {}
    for session in ledger.sessions.all():
        is_acp = session.name == served["acp_session_id"]
        kind = "acp" if is_acp else "subagent" if session.parent else "cli"
        assert kind not in found
        found[kind] = {
            part: getattr(session.totals.own, part) for part in served["by_session"][kind]
        }
        assert (session.project, session.totals.lower_bound) == ("proj", False)
    for counts in served["by_session"].values() if agent == "goose" else ():
        counts["reasoning"] = 0  # It does not keep that apart from the rest of the output.
    assert found == served["by_session"]
    assert ledger.total().requests == sum(counts["requests"] for counts in found.values())


@pytest.mark.parametrize("agent", AGENTS)
def test_each_request_has_its_model_and_the_meter_its_last_fill(ledger, tmp_path, agent):
    deliver(ledger, agent, tmp_path / agent, "store")
    served = truth(agent)
    calls = [c for c in served["ledger"] if (c["session"], c["kind"]) == ("acp", "main")]
    session = ledger.session(served["acp_session_id"])
    requests = session.requests.order_by("at").values_list("model", "input")
    assert list(requests) == [(call["model"], call["input"]) for call in calls]
    assert (session.model, session.meter.used, session.state) == (
        calls[-1]["model"],
        15_400,
        "idle",
    )
    assert "own records, which leave out its calls" in page_of(ledger, session)
    if agent == "qwen":
        assert session.meter.limit.tokens == 100_000


@pytest.mark.parametrize("agent", ["opencode", "goose"])
def test_the_taps_lower_bound_becomes_a_real_count(ledger, tmp_path, agent):
    def counted():
        totals = ledger.session(truth(agent)["acp_session_id"]).totals
        return totals.own.input, totals.lower_bound

    ledger.send(*tapped_events(agent))
    assert counted() == (38_000, True)
    ledger.send(*stored_events(restored(agent, tmp_path / agent)))
    assert counted() == (50_000, False)


@pytest.mark.parametrize("order", [*ORDERS, "as they happened"])
@pytest.mark.parametrize("run", RUNS)
def test_forks_compactions_and_interruptions(ledger, tmp_path, run, order):
    deliver(ledger, f"runs/{run}", tmp_path / run, order)
    figures, fill = RUNS[run]
    sessions = sorted(ledger.sessions.all(), key=lambda session: session.totals.own.input)
    assert [ledger.figures(session.name) for session in sessions] == figures
    assert ledger.total().input == sum(own for own, _, _ in figures)
    assert not any(session.totals.lower_bound or untraced_agent(session) for session in sessions)
    # Over ACP, opencode and Qwen Code leave the last reply out of the fill.
    assert fill - LONGEST_REPLY <= sessions[-1].meter.used <= fill


def test_goose_alone_counts_the_agent_that_it_ran(ledger, tmp_path):
    folder = restored("runs/goose-over-claude", tmp_path / "run")
    ledger.send(*stored_events(folder / "sessions"))
    assert 0 < ledger.total().input <= 75_666
    ledger.send(*stored_events(folder / "projects"))
    assert ledger.total().input == 75_666


@pytest.mark.parametrize("order", ORDERS)
def test_a_fork_of_goose_over_another_agent_is_flagged(ledger, tmp_path, order):
    deliver(ledger, "runs/goose-over-claude-fork", tmp_path / "run", order)
    flagged = [s for s in ledger.sessions.all() if "May be counted twice" in page_of(ledger, s)]
    assert [session.forked_from.name for session in flagged] == ["20261226_1"]
    assert ledger.total().input - flagged[0].totals.own.input == 106_777


def test_gooses_ids_repeat_on_each_machine_and_stay_apart(ledger, tmp_path):
    ledger.send(*stored_events(folder := restored("goose", tmp_path / "goose")))
    with writing_to(folder) as goose:
        goose.execute("UPDATE usage_ledger SET created_timestamp = created_timestamp + 1")
    ledger.source = "desktop"
    ledger.send(*stored_events(folder))
    assert (ledger.sessions.count(), ledger.total().input) == (6, 170_000)
