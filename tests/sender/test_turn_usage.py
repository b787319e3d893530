"""Which of an ACP turn's usage is new."""

import random

import pytest

from tests.support.recordings import frames
from ullage.sources.acp import Translator


class Agent:
    def __init__(self, name):
        self.translator, self.events = Translator(), []
        self.call("initialize", {"agentInfo": {"name": name}})
        self.call("session/new", {"sessionId": "s"})

    def call(self, method, result, *updates, **params):
        asked = {"id": 1, "method": method, "params": {"sessionId": "s", **params}}
        self.events += self.translator.feed("client", asked)
        self.tell(*updates)
        self.events += self.translator.feed("agent", {"id": 1, "result": result})

    def tell(self, *updates):
        for update in updates:
            told = {"method": "session/update", "params": {"sessionId": "s", "update": update}}
            self.events += self.translator.feed("agent", told)

    def turn(self, given, taken, *updates, stop="end_turn", text="Go on."):
        result = {"stopReason": stop, "usage": usage(given, taken)}
        self.call("session/prompt", result, *updates, prompt=[{"type": "text", "text": text}])

    def inputs(self):
        return [event["usage"]["input"] for event in self.events if "usage" in event]


def usage(given, taken):
    return {"inputTokens": given, "outputTokens": taken, "totalTokens": given + taken}


def used(tokens):
    return {"sessionUpdate": "usage_update", "used": tokens, "size": 200_000}


def said(text):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}


def run(run_id):
    return {"sessionUpdate": "session_info_update", "_meta": {"goose": {"activeRunId": run_id}}}


def state(name, **more):
    return {"sessionUpdate": "state_update", "state": name, **more}


ENDED = state("idle", stopReason="end_turn", usage=usage(700, 7))
REPLAYED = {"sessionUpdate": "replay_complete"}


@pytest.mark.parametrize("name", ["goose", "new"])
@pytest.mark.parametrize("updates", [[], [used(110)], [run("r"), used(110), run(None), used(110)]])
def test_five_completed_turns_with_equal_usage_count_five_times(name, updates):
    agent = Agent(name)
    for _ in range(5):
        agent.turn(100, 10, *updates)
    assert agent.inputs() == [100] * 5


@pytest.mark.parametrize(
    ("updates", "options"),
    [
        ([], {"stop": "cancelled"}),
        ([], {"text": "/mode auto"}),
        ([said("Ran into this error: 400."), used(110)], {}),
        ([run("r"), said("No credits."), run(None), used(110)], {}),
    ],
)
def test_gooses_repeat_after_a_turn_without_a_call_does_not_count(updates, options):
    goose = Agent("goose")
    goose.turn(100, 10)
    goose.turn(100, 10, *updates, **options)
    goose.turn(130, 10, *updates, **options)
    assert goose.inputs() == [100, 130]


def test_nor_does_its_repeat_of_a_turn_from_before_a_load():
    goose = Agent("goose")
    goose.call("session/load", {}, used(110))
    goose.turn(100, 10, stop="cancelled")
    assert goose.inputs() == []


@pytest.mark.parametrize("cumulative", [True, False])
def test_an_unknown_agents_total_never_passes_the_truth_and_ends_on_it(cumulative):
    for luck in map(random.Random, range(50)):
        agent, context, given, taken, truth = Agent("new"), luck.randint(5000, 90_000), 0, 0, 0
        for calls in [*luck.choices([1, 1, 2, 6], k=8), 1, 1]:
            if not cumulative:
                given = taken = 0
            for _ in range(calls):
                context += luck.randint(200, 500)
                given, taken, truth = given + context, taken + 150, truth + context
            agent.turn(given, taken, used(context + 150))
            assert sum(agent.inputs()) <= truth
        assert sum(agent.inputs()) == truth


def test_a_sum_that_starts_again_or_predates_a_resume_is_not_counted_twice():
    agent = Agent("new")
    agent.call("session/resume", {})
    for given, fill in ((90_000, 10_000), (101_000, 11_000), (2000, 2000), (5000, 3000)):
        agent.turn(given, given // 100, used(fill))
    assert agent.inputs() == [11_000, 2000, 3000]


@pytest.mark.parametrize("method", ["session/resume", "session/load", "session/fork"])
@pytest.mark.parametrize("cumulative", [True, False])
@pytest.mark.parametrize("reads", [True, False])
def test_the_first_figure_of_a_session_with_a_past_never_overcounts(method, cumulative, reads):
    for earlier in ([], [9000], [500, 9000], [9000] * 5):
        agent, truth, given = Agent("new"), 0, sum(earlier)
        agent.translator = Translator()
        agent.call(method, {"sessionId": "s"}, sessionId="origin" if "fork" in method else "s")
        for turn, context in enumerate((10_000, 10_400, 10_900), len(earlier) + 1):
            given, truth = given * cumulative + context, truth + context
            agent.turn(given, 10 * turn if cumulative else 10, *[used(context + 10)] * reads)
            assert sum(agent.inputs()) <= truth
        if reads:
            assert sum(agent.inputs()) == truth - (10_000 if cumulative and earlier else 0)


def test_nor_does_a_sum_that_grew_elsewhere_or_is_only_repeated():
    agent = Agent("new")
    agent.turn(10_000, 10, used(10_010))
    agent.call("session/load", {})
    agent.turn(33_000, 30, used(12_010))
    assert agent.inputs() == [10_000]

    agent = Agent("new")
    agent.call("session/load", {})
    agent.turn(10_000, 10, used(10_010), text="/help")
    assert agent.inputs() == []


@pytest.mark.parametrize(
    ("before", "after", "params"),
    [
        ([state("running")], [ENDED], {}),
        ([state("running"), ENDED], [], {}),
        ([ENDED], [ENDED], {}),
        ([state("running"), ENDED, REPLAYED, state("running")], [ENDED], {"replayFrom": {"a": 1}}),
    ],
)
def test_a_turn_that_runs_through_a_resume_counts_once(before, after, params):
    agent = Agent("claude")
    agent.call("session/resume", {}, *before, **params)
    agent.tell(*after)
    assert [e.get("state", e["type"]) for e in agent.events[1:]] == ["open", "working", "idle"]
    assert agent.inputs() == [700]


def test_resuming_an_idle_session_starts_no_turn():
    translator = Translator()
    events = [e for f in frames("claude-v2") for e in translator.feed(f["from"], f["message"])]
    assert events[-1]["type"] == "open"


def test_archiving_closes():
    agent = Agent("claude")
    agent.call("session/archive", {})
    assert agent.events[-1] == {"type": "close", "session": "s"}
