import asyncio
import copy
import socket
import subprocess
import sys

import pytest
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    Runner,
    function_tool,
    set_trace_processors,
)
from agents.usage import Usage
from openai import AsyncOpenAI, BadRequestError

from sessions_app.models import Session
from tests.support import eventually, openai_runs
from tests.support.openai_runs import PretendOpenAI, approved_state, build_agent
from tests.support.provider import recorded
from ullage import Reporter
from ullage.integrations.openai_agents import BudgetSpent, instrument


@pytest.fixture
def openai(mock_provider):
    return PretendOpenAI(mock_provider)


@pytest.fixture(autouse=True)
def no_uploader():
    set_trace_processors([])
    yield
    set_trace_processors([])


@pytest.fixture
def ullage(no_uploader, reporter):
    return instrument(reporter, provider="openai", metadata=True)


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def interrupt(run):
    """Runs an agent up to its approval, and returns the saved state's text."""

    def start(agent, context=None, **config):
        config = RunConfig(group_id="job", **config)
        result = run(Runner.run(agent, "a secret prompt", context=context, run_config=config))
        assert result.interruptions
        return result.to_state().to_string()

    return start


@pytest.fixture
def resume(run, ullage):
    def go(agent, text, fork=None, run_config=None, **options):
        state = run(approved_state(agent, text, **options))
        config = ullage.resume(state, fork=fork, run_config=run_config)
        return run(Runner.run(agent, state, run_config=config))

    return go


@pytest.fixture
def assert_exact(api, reporter, openai):
    def check():
        assert reporter.flush()
        total = api.get("/usage")["total"]
        assert (total["requests"], total["input"]) == openai.spent

    return check


def test_a_run_resumed_in_another_process_has_every_request_once(
    server, api, ullage, openai, interrupt, requests_of, tmp_path
):
    saved = tmp_path / "state.json"
    saved.write_text(interrupt(build_agent(openai.url), trace_metadata={"ticket": "7"}))
    assert requests_of("job") == (1, 0, 0)
    env = {**server.env, "ULLAGE_SOURCE": "laptop"}
    subprocess.run([sys.executable, openai_runs.__file__, openai.url, saved], env=env, check=True)

    rows = [(r["request"], r["input"], r["cache_read"]) for r in api.items("requests", "job")]
    assert rows == [("resp_1", 1000, 100), ("resp_2", 2000, 100)]
    session = api.session("job")
    assert (session["used"], session["metadata"], session["agent"]) == (
        2010,
        {"ticket": "7"},
        "worker",
    )
    assert api.limit("job") == (272_000, "catalog")
    assert "secret" not in str(api.items("events", "job"))
    assert server.run("import", str(saved)).returncode == 0
    assert api.get("/usage")["total"]["requests"] == 2


def test_resuming_restores_what_was_never_reported(openai, interrupt, resume, ullage, requests_of):
    agent = build_agent(openai.url)
    set_trace_processors([])
    saved = interrupt(agent)
    set_trace_processors([ullage])
    resume(agent, saved)
    assert requests_of("job") == (2, 0, 0)


@pytest.mark.parametrize("kind", ["fresh", "holding usage", "shared and at zero"])
def test_no_context_loses_or_doubles_anything_and_its_usage_is_left_alone(
    ullage, openai, run, interrupt, requests_of, assert_exact, kind
):
    agent = build_agent(openai.url)
    context = RunContextWrapper(None)
    if kind == "holding usage":
        context.usage.add(Usage(requests=1, input_tokens=77, output_tokens=7, total_tokens=84))
    saved = interrupt(agent, context if kind == "holding usage" else None)
    sharer = RunContextWrapper(None, usage=context.usage)
    given = sharer if kind == "shared and at zero" else context
    state = run(approved_state(agent, saved, context_override=given))

    before = copy.deepcopy((context.usage, given.usage))
    config = ullage.resume(state)
    assert (context.usage, given.usage) == before
    run(Runner.run(agent, state, run_config=config))
    assert requests_of("job") == (2, 0, 0)
    assert_exact()


@pytest.mark.parametrize("chat", [False, True], ids=["responses", "chat-completions"])
def test_two_checkpoints_each_show_two_and_reports_show_three(
    openai, interrupt, resume, requests_of, assert_exact, chat
):
    agent = build_agent(openai.url, chat=chat)
    saved = interrupt(agent)
    resume(agent, saved, fork="a")
    resume(agent, saved, fork="b")
    assert [requests_of(name) for name in ("job", "a", "b")] == [(1, 0, 0), (1, 1, 0), (1, 1, 0)]
    assert_exact()


@pytest.mark.parametrize("hidden", [False, True], ids=["ids", "sensitive-data-hidden"])
def test_a_nested_run_that_is_resumed_counts_once(
    api, openai, interrupt, resume, requests_of, assert_exact, hidden
):
    agent = build_agent(openai.url, nested=True)
    saved = interrupt(agent, trace_include_sensitive_data=not hidden)
    assert requests_of("job") == (1, 0, 1)
    result = resume(agent, saved, run_config=RunConfig(trace_include_sensitive_data=not hidden))
    assert result.final_output == "done"
    assert (requests_of("job"), requests_of("job/call_1")) == ((2, 0, 2), (2, 0, 0))
    assert (api.session("job")["used"], api.session("job/call_1")["used"]) == (4010, 3010)
    assert_exact()


def test_what_a_nested_run_uses_later_reaches_the_fork_that_resumed_it(
    server, openai, interrupt, resume, requests_of, assert_exact, tmp_path
):
    agent = build_agent(openai.url, nested=True)
    finished = resume(agent, interrupt(agent), fork="fork")
    assert (requests_of("job"), requests_of("fork")) == ((1, 0, 1), (1, 1, 1))
    (tmp_path / "finished.json").write_text(finished.to_state().to_string())
    assert server.run("import", str(tmp_path / "finished.json")).returncode == 0
    assert_exact()


def test_a_streamed_run_is_counted(ullage, openai, run, requests_of):
    async def stream():
        config = RunConfig(group_id="job")
        async for _ in Runner.run_streamed(
            build_agent(openai.url), "go", run_config=config
        ).stream_events():
            pass

    run(stream())
    assert requests_of("job") == (1, 0, 0)


@pytest.mark.parametrize("nested", [False, True])
def test_a_spent_budget_stops_a_resumed_run_as_it_stops_a_new_one(
    ullage, openai, interrupt, resume, set_budget, nested
):
    agent = build_agent(openai.url, nested=nested)
    saved = interrupt(agent, call_model_input_filter=ullage.guard)
    set_budget("job", tokens=1000)
    before = openai.spent
    with pytest.raises(BudgetSpent, match="1,000 tokens is spent"):
        resume(agent, saved, run_config=RunConfig(call_model_input_filter=ullage.guard))
    with pytest.raises(BudgetSpent):
        interrupt(agent, call_model_input_filter=ullage.guard)
    assert openai.spent == before


def test_the_guard_counts_the_call_that_has_just_ended(
    ullage, openai, interrupt, set_budget, reporter
):
    reporter.open("job")
    set_budget("job", tokens=500)
    with pytest.raises(BudgetSpent):
        interrupt(build_agent(openai.url, nested=True), call_model_input_filter=ullage.guard)
    assert openai.spent == (1, 1000)


@pytest.mark.parametrize("listens", [True, False], ids=["hung", "dead"])
def test_with_the_server_hung_or_dead_the_run_goes_on(openai, interrupt, tmp_path, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        reporter = Reporter(f"http://127.0.0.1:{silent.getsockname()[1]}", "token", home=tmp_path)
        interrupt(
            build_agent(openai.url, nested=True), call_model_input_filter=instrument(reporter).guard
        )
        reporter.shutdown(timeout=0)
    assert openai.spent[0] == 2


@pytest.fixture
def shown(api, reporter):
    def look(name="job"):
        assert reporter.flush()
        meter = Session.objects.get(name=name).meter
        return meter.state, meter.reason, meter.tool, meter.outcome

    return look


async def streamed(*arguments, **options):
    result = Runner.run_streamed(*arguments, **options)
    async for _ in result.stream_events():
        pass
    return result


async def synchronous(*arguments, **options):
    return await asyncio.to_thread(Runner.run_sync, *arguments, **options)


@pytest.mark.parametrize(
    ("start", "nested", "sensitive"),
    [
        (Runner.run, False, True),
        (Runner.run, False, False),
        (Runner.run, True, True),
        (streamed, False, True),
        (streamed, True, False),
        (synchronous, False, True),
    ],
)
def test_a_run_paused_for_approval_waits_until_it_is_resumed(
    ullage, openai, run, resume, shown, start, nested, sensitive
):
    config = RunConfig(group_id="job", trace_include_sensitive_data=sensitive)
    result = run(start(build_agent(openai.url, nested=nested), "go", run_config=config))
    assert shown() == ("waiting", "permission", "deploy", None)
    assert Session.objects.filter(state="waiting").count() == 1
    resume(build_agent(openai.url, nested=nested), result.to_state().to_string())
    assert shown() == ("idle", None, "", "completed")


def test_a_run_that_stops_at_a_tool_has_finished(ullage, openai, run, shown):
    @function_tool
    def note(input: str) -> None:
        pass

    agent = build_agent(openai.url).clone(tools=[note], tool_use_behavior="stop_on_first_tool")
    run(Runner.run(agent, "go", run_config=RunConfig(group_id="job")))
    assert shown() == ("idle", None, "", "completed")


def test_a_paused_run_still_waits_once_its_program_has_ended(ullage, openai, interrupt, reporter):
    interrupt(build_agent(openai.url))
    reporter.state("other", "working")
    reporter.shutdown()
    eventually(lambda: Session.objects.get(name="other").state == "disconnected")
    assert Session.objects.get(name="job").state == "waiting"


@pytest.mark.parametrize("chat", [False, True])
def test_the_window_is_itemised(api, ullage, openai, interrupt, resume, reporter, chat):
    agent = build_agent(openai.url, chat=chat)
    resume(agent, interrupt(agent))
    assert reporter.flush()
    found = api.get(f"/sessions/{api.session('job')['id']}/composition")
    assert [tool["name"] for tool in found["tools"]] == ["deploy"]
    assert 980 < found["categories"]["baseline"] < 1_000
    assert 0 < found["categories"]["user"] < 20


def test_a_run_that_hides_its_input_is_counted_and_not_itemised(
    api, ullage, openai, interrupt, reporter
):
    interrupt(build_agent(openai.url), trace_include_sensitive_data=False)
    assert reporter.flush()
    found = api.get(f"/sessions/{api.session('job')['id']}/composition")
    assert (found["used"], found["described"]) == (1_010, False)


@pytest.mark.parametrize("route", ["/responses", "/chat/completions"])
def test_a_refusal_gives_the_limit(api, ullage, openai, run, route):
    openai.mock.routes[route] = recorded("llamacpp-c2048-overflow-anthropic")
    kind = OpenAIResponsesModel if route == "/responses" else OpenAIChatCompletionsModel
    agent = Agent("a", model=kind("tiny", AsyncOpenAI(base_url=openai.url, api_key="none")))
    with pytest.raises(BadRequestError):
        run(Runner.run(agent, "a secret prompt", run_config=RunConfig(group_id="job")))
    assert ullage.reporter.flush()
    assert (api.limit("job"), api.session("job")["overflow"]) == (
        (2048, "served"),
        "refused: 3,001 sent",
    )
