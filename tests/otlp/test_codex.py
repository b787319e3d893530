import pytest

from sessions_app.models import Event, Request, Trace
from tests.support.meters import stamp
from tests.support.otlp import event, events, export, in_every_order, owned
from ullage.sources.otlp import codex_facts

RESTRICTED = {"approval_policy": "never", "sandbox_policy": "read-only", "mcp_servers": ""}


def codex(name, conversation, seconds, **more):
    given = {"conversation__id": conversation, "model": "gpt-5.5", "originator": "codex-tui"}
    return event(f"codex.{name}", seconds, **given | more)


def starts(conversation, seconds, **more):
    given = {"provider_name": "OpenAI", "approval_policy": "on-request"} | more
    return codex("conversation_starts", conversation, seconds, **given)


def prompted(conversation, seconds):
    return codex("user_prompt", conversation, seconds)


def called(conversation, seconds, tokens=1_000, **more):
    given = {"event__kind": "response.completed", "input_token_count": str(tokens)} | more
    return codex("sse_event", conversation, seconds, **given)


def spawned(conversation, seconds, **more):
    given = {"tool_name": "spawn_agent", "duration_ms": "200", "success": "true"} | more
    return codex("tool_result", conversation, seconds, **given)


def parents(ledger):
    return {s.name: s.parent and s.parent.name for s in ledger.sessions.all()}


MAIN = events(starts("s", 1), prompted("s", 10), called("s", 11))


def test_a_conversation_that_calls_no_model_is_not_listed(ledger):
    assert owned(export(ledger, events(starts("s", 1), prompted("s", 2)))) == {}


def test_the_provider_and_the_window_reach_every_call_whenever_they_come(db):
    settings = {"context_window": 100_000, "auto_compact_token_limit": 80_000}
    calls = events(*(called("s", n, 1_000 * n, service_tier="priority") for n in range(3, 9)))
    for ledger in in_every_order(events(starts("s", 1, **settings), called("s", 2)), calls):
        session = ledger.session()
        assert (session.provider, session.meter.agent_size) == ("openai", 95_000)
        assert (owned(ledger), session.meter.used) == ({"s": (7, 34_000)}, 8_000)
        assert session.requests.filter(provider="openai", tier="priority").count() == 6
        assert session.events.filter(type="open").latest("pk").sent["compacts_at"] == 80_000


def test_a_limit_that_means_never_is_no_limit(ledger):
    export(ledger, events(starts("s", 1, auto_compact_token_limit=10**12), called("s", 2)))
    assert "compacts_at" not in Event.objects.get(type="open").sent


def test_a_conversation_resumed_on_another_provider_keeps_its_earlier_calls_there(ledger):
    export(ledger, MAIN, events(starts("s", 50, provider_name="Azure"), called("s", 51)), MAIN)
    assert [row.provider for row in Request.objects.order_by("at")] == ["openai", "Azure"]
    assert ledger.session().provider == "Azure"


def test_the_watchers_name_for_the_provider_and_its_window_stand(ledger):
    ledger.source, common = "t", {"session": "s", "secondhand": True, "at": stamp(0)}
    named = {"provider": "proxy", "model": "gpt-5.5", "agent_size": 258_400}
    ledger.send(
        {"type": "open", **named, **common}, {"type": "state", "state": "working", **common}
    )
    start = starts("s", 1, provider_name="Our proxy", context_window=1_000_000)
    export(ledger, events(start, called("s", 2)))
    session = ledger.session()
    assert (session.provider, session.meter.agent_size) == ("proxy", 258_400)
    assert Request.objects.get().provider == "proxy"


def test_a_title_counts_off_the_meter_of_the_conversation_that_it_titles(db):
    start, call = starts("title", 10.2, **RESTRICTED), called("title", 12, 111)
    for ledger in in_every_order(MAIN, events(start, prompted("title", 10.4)), events(call)):
        assert (owned(ledger), ledger.session().meter.used) == ({"s": (2, 1_111)}, 1_000)


def test_a_read_only_conversation_has_a_title_too(ledger):
    own = [starts("s", 9.9, **RESTRICTED), prompted("s", 10), called("s", 11)]
    title = [starts("title", 10.2, **RESTRICTED), prompted("title", 10.4), called("title", 12, 111)]
    assert owned(export(ledger, events(*own, *title))) == {"s": (2, 1_111)}


@pytest.mark.parametrize(
    ("seconds", "settings", "then"),
    [
        (30, {}, []),
        (9, {}, []),
        (10.2, {"originator": "codex_exec"}, []),
        (10.2, {"originator": "codex_vscode"}, []),
        (10.2, {"mcp_servers": "codex_tui"}, []),
        (10.2, {"approval_policy": "on-request"}, []),
        (10.2, {}, [prompted("mine", 35)]),
        (10.2, {}, [prompted("mine", 10.4), prompted("mine", 12)]),
        (10.2, {}, [codex("tool_result", "mine", 41, tool_name="exec_command")]),
        (10.2, {}, [called("mine", 41, 1), called("mine", 42, 1)]),
    ],
)
def test_a_persons_read_only_conversation_is_its_own_session(ledger, seconds, settings, then):
    first = events(starts("mine", seconds, **RESTRICTED | settings), called("mine", 40, 500))
    found = owned(export(ledger, MAIN, first, *map(events, then)))
    assert (found.keys(), found["s"]) == ({"s", "mine"}, (1, 1_000))
    assert ledger.session("mine").requests.filter(input=500, context=True).count() == 1


def test_only_a_first_prompt_on_the_same_machine_is_titled(ledger):
    later = [prompted("s", 60), starts("later", 60.2, **RESTRICTED), called("later", 61)]
    elsewhere = [starts("far", 10.2, **RESTRICTED), called("far", 12)]
    export(ledger, MAIN, events(*later), events(*elsewhere, **{"host.name": "other"}))
    assert owned(ledger).keys() == {"s", "later", "far"}


def test_a_subagent_is_what_starts_during_a_spawn(db):
    helper = events(starts("helper", 19.9, **RESTRICTED), called("helper", 21, 70))
    others = events(starts("other", 19.7), called("other", 22), spawned("s", 20))
    for ledger in in_every_order(MAIN, helper, others):
        assert parents(ledger) == {"s": None, "helper": "s", "other": None}
        assert (ledger.figures(), ledger.session("helper").meter.used) == ((1_000, 0, 70), 70)


def test_the_id_in_a_spawns_output_decides_and_the_text_is_not_kept(ledger):
    both = [
        starts("other", 19.85),
        starts("helper", 19.9),
        called("other", 21),
        called("helper", 22),
    ]
    output = '{"agent_id":"helper","nickname":"my secret \ud83d"}'
    export(ledger, MAIN, events(*both), events(spawned("s", 20, output=output)))
    assert parents(ledger) == {"s": None, "helper": "s", "other": None}
    assert "secret" not in str([*Trace.objects.values(), *Event.objects.values()])


def test_a_failed_spawn_starts_nothing(ledger):
    entries = [starts("other", 19.9), spawned("s", 20, success="false"), called("other", 21)]
    assert parents(export(ledger, MAIN, events(*entries))) == {"s": None, "other": None}


def test_what_is_remembered_stops_growing_and_what_is_forgotten_stays_counted(ledger, monkeypatch):
    monkeypatch.setattr(codex_facts, "CONVERSATIONS_KEPT", 3)
    sizes = []
    for n in range(10, 20):
        turns = [step(f"c{n}", n * 100 + k) for k in range(1, n) for step in (prompted, called)]
        export(ledger, events(starts(f"c{n}", n * 100), *turns))
        sizes.append(len(Trace.objects.get().spans))
    assert (len(set(sizes[2:])), ledger.total().requests) == (1, sum(range(9, 19)))
