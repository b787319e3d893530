import pytest

from sessions_app.core.ledger import PICO
from sessions_app.models import Event, Request
from tests.support.ledger import request
from tests.support.meters import stamp
from tests.support.otlp import event, events, export, owned, post, read

SONNET = "claude-sonnet-4-6"


def claude(seconds, tokens=1_000, **more):
    given = {"model": SONNET, "request_id": f"req_{seconds}", "input_tokens": tokens} | more
    return events(event("api_request", seconds, session__id="s", **given), service="claude-code")


def compacted(seconds, **more):
    given = {"trigger": "auto", "success": "true", "post_tokens": "4000"} | more
    return events(event("compaction", seconds, session__id="s", **given), service="claude-code")


def gemini(seconds, tokens, prompt="s########0", role="main"):
    given = {"input_token_count": tokens, "prompt_id": prompt, "role": role}
    return event("gemini_cli.api_response", seconds, session__id="s", **given)


def compressed(seconds, before, after):
    sizes = {"tokens_before": before, "tokens_after": after}
    return event("gemini_cli.chat_compression", seconds, session__id="s", **sizes)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"cost_usd": 0.09429200000000001, "speed": "normal"}, (94_292 * PICO // 10**6, "", 0)),
        ({"cost_usd": "0.5", "speed": "fast"}, (PICO // 2, "fast", 0)),
        ({"cost_usd": 0, "cost_usd_micros": 250_000}, (PICO // 4, "", 0)),
        ({"cost_usd": 0.0, "cost_usd_micros": 0}, (None, "", 0)),
        ({"cache_creation_tokens": 90, "cache_creation_1h_tokens": 60}, (None, "", 60)),
        ({"cache_creation_tokens": 90, "cache_creation_1h_tokens": 99}, (None, "", 90)),
    ],
)
def test_claude_codes_call_carries_what_its_price_depends_on(ledger, given, expected):
    export(ledger, claude(1, **given))
    assert Request.objects.values_list("stated_cost", "tier", "cache_write_1h").get() == expected


@pytest.mark.parametrize(
    "bad", [{"cost_usd": -1}, {"cost_usd": "NaN"}, {"context_window_size": "x"}, {"speed": "\0"}]
)
def test_an_unreadable_detail_is_named_and_its_call_still_counts(api, bad):
    partial = post(api, "/v1/logs", json=claude(1, **bad)).json()["partialSuccess"]
    assert partial.keys() == {"errorMessage"}
    assert partial["errorMessage"].startswith(*bad)
    assert api.spent() == (1, 1_000)


def test_a_side_call_moves_neither_a_sessions_meter_nor_a_subagents(ledger):
    side = {"model": "claude-haiku-4-5", "context_window_size": 50_000, "query_source": "compact"}
    export(
        ledger,
        claude(1, context_window_size=200_000),
        claude(2, 700, context_window_size=100_000, agent_id="a", query_source="agent:custom"),
        claude(3, 5, **side),
        claude(4, 5, **side, agent_id="a"),
    )
    meters = {s.name: (s.model, s.meter.used, s.meter.limit.tokens) for s in ledger.sessions}
    assert meters == {"s": (SONNET, 1_000, 200_000), "a": (SONNET, 700, 100_000)}


@pytest.mark.parametrize(
    ("model", "exported", "watched"),
    [
        (SONNET, SONNET, f"{SONNET}[1m]"),
        (SONNET, f"{SONNET}[1m]", f"{SONNET}[1m]"),
        ("claude-opus-5", "claude-opus-5", "claude-opus-5[1m]"),
        ("claude-opus-5", "claude-opus-5", "claude-opus-5"),
    ],
)
def test_a_long_window_has_one_name_beside_the_watcher(ledger, model, exported, watched):
    ledger.source = "t"
    opened = {"type": "open", "session": "s", "model": watched, "secondhand": True, "at": stamp(0)}
    ledger.send(opened, request("m", at=stamp(1), secondhand=True, model=model))
    # The second is as its spans tell it, with no window.
    export(ledger, claude(2, model=exported, context_window_size=1_000_000))
    export(ledger, claude(2.5, model=exported))
    assert (ledger.session().model, ledger.session().meter.agent_size) == (watched, 1_000_000)
    assert set(Request.objects.values_list("model", flat=True)) == {model}
    assert not Event.objects.filter(mark="switch")

    export(ledger, claude(3, context_window_size=200_000))
    assert (ledger.session().model, ledger.session().meter.limit.tokens) == (SONNET, 200_000)


def test_a_long_window_that_was_asked_for_is_not_remembered_for_the_plain_model(ledger):
    export(ledger, claude(1, context_window_size=1_000_000))
    assert ledger.session().model == f"{SONNET}[1m]"


@pytest.mark.parametrize(
    ("fill", "given", "before", "automatic"),
    [
        (160_000, {"pre_tokens": "167000"}, 167_000, True),
        (160_000, {"pre_tokens": "3000"}, 160_000, True),
        (None, {"pre_tokens": 167_000}, 167_000, True),
        (None, {"pre_tokens": 5_000, "trigger": "manual"}, None, False),
    ],
)
def test_claude_codes_compaction_is_kept_once(ledger, fill, given, before, automatic):
    export(ledger, *[claude(1, fill)] if fill else [], *[compacted(100, **given)] * 2)
    session = ledger.session()
    assert list(session.compactions.values_list("before", "after")) == [(before, 4_000)]
    assert session.events.get(type="compaction").sent["automatic"] is automatic
    assert (session.agent, session.meter.used) == ("claude-code", 4_000)


def test_a_subagents_compaction_is_its_own(ledger):
    export(ledger, claude(1), claude(2, 90_000, agent_id="a"), compacted(3, agent_id="a"))
    assert {s.name: s.compactions.count() for s in ledger.sessions} == {"s": 0, "a": 1}


def test_a_failed_compaction_is_none():
    failures = [compacted(1, success="false"), compacted(1, success=False)]
    failures += [events(compressed(1, 900, after)) for after in (900, 950)]
    assert [one for body in failures for one in read(body).compactions] == []


def test_gemini_clis_subagent_compresses_its_own_context(ledger):
    summary = gemini(3, 30_000, "helper#4", "utility_compressor")
    entries = [gemini(1, 9_000), gemini(2, 50_000, "helper#3", "subagent"), summary]
    export(ledger, events(*entries, compressed(4, 50_000, 700)))
    assert owned(ledger) == {"s": (1, 9_000), "helper": (2, 80_000)}
    assert {s.name: s.meter.used for s in ledger.sessions} == {"s": 9_000, "helper": 700}
    assert Event.objects.get(type="compaction").sent["automatic"] is True
