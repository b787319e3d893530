import asyncio
from typing import Any

import pytest
from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps.app import App, EventsCompactionConfig, ResumabilityConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool
from google.genai import types
from pydantic import BaseModel

from sessions_app.models import Session
from tests.support import eventually
from ullage.integrations.adk import UllagePlugin

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

NAME = "app/user/s1"
RESUMES = ["a new message", "no message", "only a state delta"]


def approve():
    """Waits for a person."""


def calls(name, **arguments):
    return types.Part(function_call=types.FunctionCall(name=name, args=arguments))


class PretendModel(BaseLlm):
    """Plays the world's script, then says "done". Call n has n thousand input tokens."""

    world: Any

    async def generate_content_async(self, llm_request, stream=False):
        step = self.world.script.pop(0) if self.world.script else types.Part(text="done")
        if isinstance(step, Exception):
            raise step
        self.world.calls += 1
        for thoughts in [1, 2] if stream else [2]:
            usage = types.GenerateContentResponseUsageMetadata(
                prompt_token_count=1000 * self.world.calls,
                candidates_token_count=8,
                thoughts_token_count=thoughts,
            )
            content = types.Content(role="model", parts=[step])
            yield LlmResponse(content=content, usage_metadata=usage, partial=stream or None)
        if stream:
            yield LlmResponse(content=content)


class World:
    """Each run has a new runner and a new plugin, as it would in a new process."""

    def __init__(self, reporter, wait):
        self.reporter, self.wait = reporter, wait
        self.script, self.calls, self.app_options = [], 0, {}
        self.sessions = InMemorySessionService()
        wait(self.sessions.create_session(app_name="app", user_id="user", session_id="s1"))
        pause = LongRunningFunctionTool(approve)
        helper = AgentTool(self.agent("helper"))
        self.root = self.agent(
            "root", tools=[pause, helper], sub_agents=[self.agent("sub", tools=[pause])]
        )

    def agent(self, name, **options):
        return LlmAgent(name=name, model=PretendModel(model=f"{name}-model", world=self), **options)

    def run(self, *script, message="a secret prompt", labeller=None, **options):
        self.script = list(script)
        plugin = UllagePlugin(self.reporter, metadata=labeller, guard=True)
        resumable = ResumabilityConfig(is_resumable=True)
        app = App(
            name="app",
            root_agent=self.root,
            plugins=[plugin],
            resumability_config=resumable,
            **self.app_options,
        )
        if message:
            part = types.Part(text=message) if isinstance(message, str) else message
            options["new_message"] = types.Content(role="user", parts=[part])

        async def collect():
            runner = Runner(app=app, session_service=self.sessions)
            return [e async for e in runner.run_async(user_id="user", session_id="s1", **options)]

        return self.wait(collect())

    def stored(self):
        return self.wait(self.sessions.get_session(app_name="app", user_id="user", session_id="s1"))

    def suspend(self, agent, how):
        """Leaves a labelled invocation unfinished in this agent. Returns how to resume it."""
        route = [calls("transfer_to_agent", agent_name="sub")] if agent == "sub" else []
        ticket = {"labeller": lambda context, message: {"ticket": 7}}
        if how == "a new message":
            self.run(*route, calls("approve"), **ticket)
            call = [c for event in self.stored().events for c in event.get_function_calls()][-1]
            answer = types.FunctionResponse(id=call.id, name="approve", response={"ok": True})
            return {"message": types.Part(function_response=answer)}
        first_steps = route or [calls("helper", request="x"), types.Part(text="helped")]
        with pytest.raises(ConnectionError):
            self.run(*first_steps, ConnectionError(), **ticket)
        delta = {"state_delta": {"approved": True}} if how == "only a state delta" else {}
        return {"message": None, "invocation_id": self.stored().events[-1].invocation_id, **delta}


@pytest.fixture
def world(reporter):
    with asyncio.Runner() as runner:
        yield World(reporter, runner.run)


def assert_exact(api, world):
    assert world.reporter.flush()
    total = api.get("/usage")["total"]
    spent = (world.calls, 1000 * sum(range(world.calls + 1)), 10 * world.calls)
    assert (total["requests"], total["input"], total["output"]) == spent


def test_agent_tools_streaming_and_sub_agents_are_each_counted_once(
    server, api, world, requests_of, tmp_path
):
    world.run(calls("helper", request="x"))
    assert requests_of(NAME) == (2, 0, 1)
    world.run(calls("transfer_to_agent", agent_name="sub"))
    assert_exact(api, world)
    assert (api.session(NAME)["model"], api.session(NAME)["used"]) == ("sub-model", 5010)

    (tmp_path / "session.json").write_text(world.stored().model_dump_json())
    result = server.run(
        "import", str(tmp_path / "session.json"), env={**server.env, "ULLAGE_SOURCE": "laptop"}
    )
    assert result.returncode == 0
    world.run(run_config=RunConfig(streaming_mode=StreamingMode.SSE))
    assert_exact(api, world)
    assert len(api.get("/sessions")["items"]) == 2
    assert "secret" not in str(api.items("events", NAME))


def test_a_compaction_after_the_last_callback_is_counted_and_kept_off_the_meter(api, world):
    every_run = EventsCompactionConfig(compaction_interval=1, overlap_size=0)
    world.app_options["events_compaction_config"] = every_run
    world.run(message="a long prompt " * 200)
    assert world.calls == 2
    eventually(lambda: api.get("/usage")["total"]["requests"] == 2)
    assert api.session(NAME)["used"] == 1010
    world.app_options.clear()
    world.run()
    assert_exact(api, world)
    assert [e["type"] for e in api.items("events", NAME)].count("compaction") == 1


@pytest.mark.parametrize("how", RESUMES)
@pytest.mark.parametrize("agent", ["root", "sub"])
def test_metadata_is_on_the_session_after_any_resume_and_on_its_failure(api, world, agent, how):
    resuming = world.suspend(agent, how)
    with pytest.raises(TimeoutError):
        world.run(TimeoutError(), **resuming)
    assert_exact(api, world)
    session, ending = api.session(NAME), api.items("events", NAME)[-1]
    assert (session["metadata"], session["model"]) == ({"ticket": 7}, f"{agent}-model")
    assert (session["outcome"], ending["outcome"], ending["metadata"]) == (
        "failed",
        "failed",
        {"ticket": 7},
    )

    world.run(message=None, invocation_id=world.stored().events[-1].invocation_id)
    assert_exact(api, world)
    assert (api.session(NAME)["outcome"], api.session(NAME)["metadata"]) == (
        "completed",
        {"ticket": 7},
    )


@pytest.mark.parametrize("how", RESUMES)
@pytest.mark.parametrize("agent", ["root", "sub"])
def test_a_spent_budget_stops_a_resumed_run_as_it_stops_a_new_one(world, set_budget, agent, how):
    resuming = world.suspend(agent, how)
    set_budget(NAME, tokens=1000)
    world.app_options["events_compaction_config"] = EventsCompactionConfig(
        compaction_interval=1, overlap_size=0
    )
    before = world.calls
    for events in (world.run(**resuming), world.run(message="a long prompt " * 200)):
        assert any(event.error_code == "BUDGET_SPENT" for event in events)
    assert world.calls == before


def test_a_spent_budget_ends_an_endless_loop(world, reporter, set_budget):
    world.root = LoopAgent(name="loop", sub_agents=[world.agent("again")])
    reporter.open(NAME)
    set_budget(NAME, tokens=2500)
    world.run()
    assert world.calls == 2


def test_a_spent_budget_stops_the_summariser_and_suits_an_output_schema(
    world, reporter, set_budget
):
    class Verdict(BaseModel):
        approved: bool

    world.run(message="a long prompt " * 200)
    world.root = world.agent("root", output_schema=Verdict, output_key="verdict")
    early = EventsCompactionConfig(token_threshold=100, event_retention_size=0)
    world.app_options["events_compaction_config"] = early
    set_budget(NAME, tokens=1)
    assert world.run()[0].error_code == "BUDGET_SPENT"
    assert world.calls == 1


def test_agents_side_by_side_keep_their_models_and_a_cached_answer_is_free(api, world):
    usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=5)
    cached = LlmResponse(content=types.ModelContent("known"), usage_metadata=usage)
    agents = [
        world.agent("a"),
        world.agent("b"),
        world.agent("c", before_model_callback=lambda **_: cached),
    ]
    world.root = ParallelAgent(name="all", sub_agents=agents)
    world.run()
    assert_exact(api, world)
    assert sorted(row["model"] for row in api.items("requests", NAME)) == ["a-model", "b-model"]


def test_a_labeller_that_raises_does_not_fail_the_run(api, world):
    world.run(labeller=lambda context, message: 1 / 0)
    assert_exact(api, world)
    assert world.calls == 1


def shown(reporter):
    assert reporter.flush()
    meter = Session.objects.get(name=NAME).meter
    return meter.state, meter.reason, meter.tool, meter.outcome


def answer_to(call, **response):
    answer = types.FunctionResponse(id=call.id, name=call.name, response=response)
    return types.Part(function_response=answer)


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_run_paused_for_confirmation_waits_until_it_is_answered(world, reporter, confirmed):
    def deploy(target: str):
        return "deployed"

    world.root = world.agent("root", tools=[FunctionTool(deploy, require_confirmation=True)])
    events = world.run(calls("deploy", target="a secret"))
    assert shown(reporter) == ("waiting", "permission", "deploy", None)
    request = next(e for e in events if e.long_running_tool_ids).get_function_calls()[0]
    world.run(message=answer_to(request, confirmed=confirmed))
    assert shown(reporter) == ("idle", None, "", "completed")


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_long_running_tool_waits_until_the_user_answers_or_moves_on(world, reporter, is_answered):
    answer = world.suspend("sub", "a new message")
    assert shown(reporter) == ("waiting", None, "approve", None)
    world.run(**(answer if is_answered else {}))
    assert shown(reporter) == ("idle", None, "", "completed")


def test_the_window_is_itemised_across_processes(api, world):
    world.run(calls("helper", request="x"))
    world.run()
    assert world.reporter.flush()
    found = api.get(f"/sessions/{api.session(NAME)['id']}/composition")
    assert [tool["name"] for tool in found["tools"]] == ["helper"]
    assert {"system_prompt", "tool_definitions"} <= found["baseline"].keys()
    assert sorted(one["turn"] for one in found["largest"] if one["category"] == "user") == [1, 2]


def test_a_refusal_gives_the_limit(api, reporter, world):
    error = "400 The input token count (9000) exceeds the maximum number of tokens allowed (8192)."
    with pytest.raises(ValueError, match="9000"):
        world.run(ValueError(error))
    assert reporter.flush()
    assert (api.limit(NAME), api.session(NAME)["overflow"]) == (
        (8192, "served"),
        "refused: 9,000 sent",
    )
