import json
from datetime import datetime

import pytest
from django.contrib.auth.models import User

from sessions_app.core.ledger import PICO, Counts
from sessions_app.models import Event, Request, Trace
from tests.support import DATA
from tests.support.ledger import Ledger, request
from tests.support.otlp import TRACE, call, export, in_every_order, logs, owned, span, traces
from tests.support.transcripts import CLAUDE as SAMPLE
from tests.support.transcripts import A, B, C, events_in, sample


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("adk_schema2", Counts(3, 12_000, 174, 1_200, 0, 12)),
        ("pydantic_ai", Counts(2, 2_000, 40, 800, 100, 10)),
    ],
)
def test_real_traces_count_once_in_either_encoding(ledger, name, expected):
    assert export(ledger, (DATA / "otlp" / f"{name}.pb").read_bytes()).total() == expected
    assert (
        export(ledger, json.loads((DATA / "otlp" / f"{name}.json").read_text())).total() == expected
    )
    assert Trace.objects.count() == 1


def test_an_agent_used_as_a_tool_is_a_subagent(ledger):
    document = json.loads((DATA / "otlp/adk_schema2.json").read_text())
    for one in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        export(ledger, traces(one))
    assert (ledger.figures("s1"), ledger.session("s1").meter.used) == ((8_000, 0, 4_000), 5_060)


def test_a_total_and_a_second_wrapper_add_nothing_and_the_session_may_come_last(db):
    root = call(9, tokens=300, kind="invoke_agent", session__id="s")
    wrapper = span(
        5,
        9,
        openinference__span__kind="LLM",
        llm__token_count__prompt=100,
        llm__token_count__completion=5,
    )
    spans = (root, wrapper, call(1, 5, gen_ai__response__id="r1"), call(7, 9, 200))
    for ledger in in_every_order(*map(traces, spans)):
        assert owned(ledger) == {"s": (2, 300)}
        assert ledger.session().meter.used == 205


def test_a_call_that_stays_open_while_its_tool_runs_still_counts(db):
    spans = [
        call(3, session__id="s"),
        span(2, 3, gen_ai__operation__name="execute_tool"),
        call(1, 2, 40),
    ]
    assert owned(export(Ledger(User.objects.create_user("u")), traces(*spans))) == {"s": (2, 140)}


def test_a_total_with_nothing_below_it_counts_but_is_no_fill(ledger):
    export(
        ledger,
        traces(
            call(2, tokens=900, kind="invoke_workflow", session__id="s"),
            call(1, 2, 900, "invoke_agent"),
        ),
    )
    assert (owned(ledger), ledger.session().meter.used) == ({"s": (1, 900)}, None)


def test_old_names_are_read_and_aliases_are_never_added(ledger):
    old = {
        "gen_ai.usage.prompt_tokens": 10,
        "gen_ai.usage.completion_tokens": 2.0,
        "gen_ai.system": "anthropic",
    }
    cache = {
        "gen_ai.usage.cache_read_input_tokens": 500,
        "gen_ai.usage.details.cache_read_tokens": 500,
    }
    export(ledger, traces(span(1, **old, **cache, gen_ai__request__model="claude-haiku-4-5")))
    session = ledger.sessions.get()
    assert (ledger.total(), session.provider) == (Counts(1, 510, 2, 500), "anthropic")
    assert (session.name[:8], session.meter.limit.tokens) == ("trace-ab", 200_000)


def test_an_embedding_is_counted_off_the_meter(ledger):
    export(ledger, traces(call(1, session__id="s"), call(2, 0, 7, "embeddings", session__id="s")))
    assert (owned(ledger), ledger.session().meter.used) == ({"s": (2, 107)}, 105)


def test_no_prompt_is_stored(ledger):
    said = {
        "gen_ai.input.messages": "my secret",
        "input.value": "my secret \ud83d",
        "user.email": "my secret",
    }
    export(ledger, traces({**call(1, **said), "name": "my secret"}, resource=said))
    stored = str([*Trace.objects.values(), *Event.objects.values(), *ledger.sessions.values()])
    assert ledger.total().requests == 1
    assert "secret" not in stored


CLAUDE = {
    "event.name": "api_request",
    "session.id": "s",
    "model": "claude-sonnet-4-6",
    "request_id": "req_1",
    "input_tokens": "10",
    "output_tokens": "5",
    "cache_read_tokens": "900",
    "cache_creation_tokens": "90",
}
CODEX = {
    "event.name": "codex.sse_event",
    "event.kind": "response.completed",
    "conversation.id": "s",
    "model": "gpt-5.5",
}
CODEX_COUNTS = {
    "input_token_count": "1000",
    "output_token_count": "5",
    "cached_token_count": 900,
    "reasoning_token_count": 2,
    "tool_token_count": "1005",
}
GEMINI = {
    "event.name": "gemini_cli.api_response",
    "session.id": "s",
    "model": "gemini-2.5-pro",
    "input_token_count": 1000,
    "output_token_count": 3,
    "thoughts_token_count": 2,
    "cached_content_token_count": 900,
}
GEMINI_DETAILS = {
    "event.name": "gen_ai.client.inference.operation.details",
    "session.id": "s",
    "gen_ai.usage.input_tokens": 1000,
}


@pytest.mark.parametrize(
    ("entries", "agent", "expected"),
    [
        ([("claude_code.api_request", CLAUDE)], "claude-code", Counts(1, 1000, 5, 900, 90)),
        ([("", CODEX), ("", CODEX | CODEX_COUNTS)], "codex", Counts(1, 1000, 5, 900, 0, 2)),
        (
            [("API response", GEMINI), ("", GEMINI_DETAILS)],
            "gemini-cli",
            Counts(1, 1000, 5, 900, 0, 2),
        ),
    ],
)
def test_a_command_line_agents_log_counts_once_however_often_it_is_retried(
    ledger, entries, agent, expected
):
    for _ in range(2):
        assert export(ledger, logs(*entries)).total() == expected
    assert (ledger.session().agent, ledger.session().meter.used) == (agent, 1005)


def test_claude_codes_log_span_and_transcript_are_one_request(ledger):
    helper = CLAUDE | {
        "request_id": "req_2",
        "query_source": "compact",
        "model": "claude-haiku-4-5",
    }
    export(ledger, logs(("claude_code.api_request", CLAUDE), ("claude_code.api_request", helper)))
    as_span = {k: v for k, v in CLAUDE.items() if k != "event.name"}
    export(ledger, traces({**span(1, **as_span), "name": "claude_code.llm_request"}))
    ledger.send(request("msg_1", 1000, http_request="req_1"))
    assert ledger.total().requests == 2
    assert ledger.sessions.get(source="t").model == "claude-sonnet-4-6"


@pytest.mark.parametrize("logs_first", [True, False])
@pytest.mark.parametrize("host", ["laptop", "another name"])
def test_claude_codes_logs_add_nothing_to_its_transcripts(ledger, logs_first, host):
    events = [event for path in sample(SAMPLE) for event in events_in(path)]
    logged = []
    for call_ in (e for e in events if e["type"] == "request" and e["session"] not in (B, C)):
        later = int(datetime.fromisoformat(call_["at"]).timestamp() * 1e9) + 20_000_000
        given = {"session.id": A, "host.name": host, "input_tokens": call_["input"]}
        given |= {
            "output_tokens": call_["output"],
            "request_id": call_.get("http_request", call_["request"]),
        }
        logged.append(logs(("claude_code.api_request", given), nanos=later))
    steps = [lambda: [export(ledger, one) for one in logged], lambda: ledger.send(*events)]
    for step in steps if logs_first else steps[::-1]:
        step()
    assert ledger.total().tokens == 161_210
    assert ledger.sessions.exclude(parent=None).get().totals.own.requests == 2


def test_ollamas_reused_response_ids_do_not_merge_calls(ledger):
    for trace in ("aa", "bb", "aa"):
        export(ledger, traces(call(1, trace=trace * 16, gen_ai__response__id="chatcmpl-42")))
    assert ledger.total().requests == 2


def test_a_resources_session_is_the_last_resort(ledger):
    resource = {"session.id": "process", "service.name": "codex-review-bot"}
    named = span(2, gen_ai__conversation__id="s")
    export(ledger, traces(call(1, 2), named, call(3, tokens=7), resource=resource))
    assert owned(ledger) == {"s": (1, 100), "process": (1, 7)}


def test_an_embedding_does_not_stand_for_the_total_above_it(ledger):
    export(ledger, traces(call(1, 2, 8, "embeddings"), call(2, 0, 9_000, "invoke_agent")))
    assert ledger.total().input == 9_008


def test_ollamas_reused_id_does_not_merge_equal_calls_of_one_trace(ledger):
    same = {"gen_ai__response__id": "chatcmpl-42", "session__id": "s"}
    # The first call is seen by two instrumentations.
    body = traces(call(1, 2, **same), call(2, **same), call(3, **same))
    assert owned(export(ledger, body, body)) == {"s": (2, 200)}


def test_a_call_carries_its_own_provider_tier_and_cost_even_off_the_meter(ledger):
    chat = {"gen_ai__provider__name": "openai", "openai__request__service_tier": "priority"}
    export(
        ledger,
        traces(
            call(1, 9, **chat, llm__cost__total=0.25),
            call(2, 9, 200, **chat, openai__response__service_tier="default"),
            call(3, 9, 7, "embeddings", gen_ai__provider__name="aws.bedrock"),
        ),
        traces(span(9, session__id="s")),
    )
    rows = ledger.session().requests.order_by("at")
    assert list(rows.values_list("provider", "tier", "stated_cost")) == [
        ("openai", "priority", PICO // 4),
        ("openai", "", None),
        ("aws.bedrock", "", None),
    ]
    assert ledger.session().provider == "openai"


def test_a_call_does_not_take_out_another_that_was_given_the_same_id(ledger):
    same = {"gen_ai__response__id": "relay"}
    export(ledger, traces(call(1, tokens=900, trace="aa" * 16, **same)))
    export(ledger, traces(call(1, tokens=50, session__id="s", **same)))
    assert ledger.session(f"trace-{'aa' * 16}").totals.own.input == 900


def test_a_span_leaves_a_row_that_it_is_only_the_second_id_of(ledger):
    ledger.source = "t"
    export(ledger, traces(call(1, 9, gen_ai__response__id="req_1")))
    ledger.send(request("msg_1", session=f"trace-{TRACE}", http_request="req_1", output=5))
    export(ledger, traces(span(9, session__id="s")))
    assert (ledger.total().requests, Request.objects.get().key) == (1, "msg_1")
