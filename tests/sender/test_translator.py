import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import event
from tests.support.meters import Meters
from tests.support.recordings import EXPECTED, RECORDINGS, frames
from ullage.sources.acp import Translator


def translate(name, **options):
    translator = Translator(**options)
    return [e for frame in frames(name) for e in translator.feed(frame["from"], frame["message"])]


def of_type(kind, events):
    return [e for e in events if e["type"] == kind]


class Conversation:
    def __init__(self, **options):
        self.translator = Translator(**options)

    def call(self, method, result, **params):
        asked = self.translator.feed("client", {"id": 1, "method": method, "params": params})
        return asked + self.translator.feed("agent", {"id": 1, "result": result})

    def update(self, kind, **fields):
        params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
        return self.translator.feed("agent", {"method": "session/update", "params": params})


@pytest.mark.parametrize("name", EXPECTED)
def test_recordings_give_the_listed_meters(name):
    translator, meters, shown, changes = Translator(), Meters(), {}, []
    for line, frame in enumerate(frames(name), 1):
        meters.feed(*translator.feed(frame["from"], frame["message"]))
        for session, m in meters.all.items():
            now = {"model": m.model, "used": m.used, "agent": m.agent_size, "closed": m.closed}
            if shown.get(session) != now:
                shown[session] = now
                changes.append({"line": line, "session": session, **now})
    assert changes == EXPECTED[name]


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_recording_replays_and_leaks_no_text(name):
    events = translate(name)
    meters = Meters(*events)
    assert all(meter.model and meter.agent for meter in meters.all.values())
    sent = json.dumps(events)
    assert not any(secret in sent for secret in ("turn 1", "Say hello", "/demo", "http", "Mock t"))


def test_titles_are_sent_on_request():
    assert any(e.get("title") == "Say hello" for e in translate("claude-v2", titles=True))


@pytest.mark.parametrize(
    ("name", "compaction"),
    [("codex-v2", (15_250, 8030)), ("codex-rich", (15_250, 8029)), ("claude-v2", (15_250, None))],
)
def test_a_compaction_counts_once_however_often_it_is_repeated_or_replayed(name, compaction):
    found = of_type("compaction", translate(name))
    assert [(e["before"], e.get("after")) for e in found] == [compaction]


def test_a_subagent_has_its_own_meter_and_ends_with_its_parent():
    events = translate("codex-v2")
    child = next(e for e in events if "parent" in e)
    assert Meters(*events).all[child["session"]].used == 5060
    assert [e["session"] for e in of_type("close", events)] == [child["parent"], child["session"]]


def test_a_reading_replayed_before_the_resume_is_confirmed_follows_the_open():
    kinds = [e["type"] for e in translate("codex-v2")]
    assert kinds[kinds.index("close") :][:4] == ["close", "close", "open", "usage_update"]


def test_version_2_turns_end_at_the_idle_update():
    events = translate("claude-v2")
    states = [e["state"] for e in of_type("state", events) if e["session"] == events[0]["session"]]
    assert states == ["working", "idle"] * 5


def test_rule_7_a_switch_or_close_counts_only_when_confirmed():
    assert of_type("close", translate("gemini-basic")) == []
    models = [e["model"] for e in of_type("configure", translate("opencode-provider"))]
    assert models == ["other/large", "mock/nolimit"]


def test_opencode_names_its_provider_in_the_model():
    opened = translate("opencode-basic")[0]
    assert (opened["provider"], opened["model_id"], opened["project"]) == (
        "mock",
        "large",
        "project",
    )


def test_the_given_provider_stands_only_for_the_one_the_agent_started_on():
    events = translate("goose-provider", provider="local")
    named = [e["provider"] for e in events if "provider" in e]
    assert named == ["local", "anthropic", "local", "local"]
    assert translate("claude-basic", provider="local")[0]["provider"] == "local"


def test_a_permission_request_waits_on_a_person():
    translator = Translator()
    prompt = {"id": 0, "method": "session/prompt", "params": {"sessionId": "s"}}
    ask = {"id": 0, "method": "session/request_permission", "params": {"sessionId": "s"}}
    events = [
        *translator.feed("client", prompt),
        *translator.feed("agent", ask),
        *translator.feed("client", {"id": 0, "result": {}}),
        *translator.feed("agent", {"id": 0, "result": {"stopReason": "end_turn"}}),
    ]
    assert [e["state"] for e in events] == ["working", "waiting", "working", "idle"]


def test_legacy_models_and_qwens_notification():
    talk = Conversation()
    models = {"currentModelId": "gpt[low]"}
    assert talk.call("session/new", {"sessionId": "s", "models": models})[0]["model"] == "gpt"
    assert talk.call("session/set_model", {}, sessionId="s", modelId="gpt[high]") == []
    params = {"sessionId": "s", "currentModelId": "opus[1m]"}
    notice = {"method": "qwen/notify/session/model-update", "params": params}
    assert talk.translator.feed("agent", [notice]) == [event("configure", model="opus[1m]")]


def test_the_model_category_beats_the_id_and_the_earlier_option_wins():
    options = [
        {"id": "model", "currentValue": "by-id"},
        {"configId": "llm", "category": "model", "currentValue": "first"},
        {"configId": "llm2", "category": "model", "currentValue": "second"},
    ]
    assert (
        Conversation().update("config_option_update", configOptions=options)[0]["model"] == "first"
    )


def test_providers_set_names_later_sessions_and_its_secrets_stay():
    talk = Conversation()
    secrets = {"baseUrl": "https://secret", "headers": {"Authorization": "secret"}}
    assert talk.call("providers/set", {}, providerId="main", apiType="bedrock", **secrets) == []
    opened = talk.call("session/new", {"sessionId": "s"}, cwd="C:\\secret\\web\\")
    assert opened == [event("open", provider="bedrock", project="web")]


def test_delete_closes_only_a_session_that_this_connection_knows():
    assert translate("claude-resume")[-1]["type"] == "close"
    assert Conversation().call("session/delete", {}, sessionId="other") == []


def test_the_agents_half_alone_still_gives_a_meter():
    translator, meters = Translator(), Meters()
    for frame in frames("goose-basic")[:36]:
        if frame["from"] == "agent":
            meters.feed(*translator.feed("agent", frame["message"]))
    (meter,) = meters.all.values()
    assert (meter.agent, meter.model, meter.agent_size) == ("goose", "mock-small", 64_000)


JUNK = st.sampled_from([None, True, 1.5, -1, "", "text", [], [[]], [{}], {}, {"id": []}])


def damaged(value, data):
    if data.draw(st.integers(0, 11)) == 0:
        return data.draw(JUNK)
    if isinstance(value, dict):
        return {k: v if k == "options" else damaged(v, data) for k, v in value.items()}
    return value


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["opencode-race", "gemini-basic", "claude-resume"]), st.data())
def test_messages_of_the_wrong_shape_never_break_the_translator(name, data):
    translator = Translator(titles=True)
    for frame in frames(name):
        for produced in translator.feed(frame["from"], damaged(frame["message"], data)):
            assert isinstance(produced["session"], str)


@pytest.mark.parametrize("spelled", [500, 500.0, "500"])
def test_a_turns_count_is_read_however_it_is_spelled(spelled):
    ending = {"stopReason": "end_turn", "usage": {"inputTokens": spelled, "outputTokens": 1}}
    events = Conversation().call("session/prompt", ending, sessionId="s")
    assert events[-1]["usage"]["input"] == 500
