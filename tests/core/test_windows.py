"""Stock windows, figures that a session disproves, and where the agent compacts."""

import random

import pytest

from sessions_app.core.disputes import explain
from sessions_app.core.effects import CompactedItself, Remember
from sessions_app.core.forecast import TurnsLeft
from sessions_app.core.ladder import Facts, decide
from sessions_app.core.meter import Meter
from sessions_app.core.server_events import LookedUp
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.meters import Meters, stamp
from ullage.probes import Conduct

MILLION = 1_000_000
WORKING, IDLE = event("state", state="working"), event("state", state="idle")
SWITCH = event("configure", model="b", agent_size=200_000)


def session(agent="claude-code", model="claude-opus-4-8", **facts):
    meters = Meters(event("open", agent=agent, model=model))
    return meters.signal(LookedUp(Facts(**{"catalog": MILLION, **facts})))


def shown(meters):
    limit = meters.meter.limit
    assert bool(explain(limit, meters.meter.used, Conduct())) == limit.disputed
    return limit.tokens, limit.origin, *limit.disputes


def by_itself(before, **fields):
    return event("compaction", before=before, after=20_000, automatic=True, **fields)


@pytest.mark.parametrize(
    ("agent", "model", "stock"),
    [
        ("claude-code", "claude-opus-4-6", 200_000),
        ("Claude Code", "us.anthropic.claude-opus-4-6-v1", 200_000),
        ("@agentclientprotocol/claude-agent-acp", "claude-sonnet-4-6@20260217", 200_000),
        ("@zed-industries/claude-code-acp", "anthropic/claude-sonnet-4.6", 200_000),
        ("claude-code", "claude-opus-4-6[1m]", None),
        ("claude-code", "claude-opus-4-7", None),
        ("opencode", "claude-opus-4-6", None),
        ("my-claude-bot", "claude-opus-4-6", None),
        ("codex", "gpt-5.4", 258_400),
        ("codex_exec", "openai/gpt-5.3-codex", 258_400),
        ("@agentclientprotocol/codex-acp", "gpt-6-sol", 258_400),
        ("codex", "gpt-5.3-codex-spark", None),
        ("codex", "gpt-oss:120b", None),
    ],
)
def test_a_stock_window_applies_under_any_spelling(agent, model, stock):
    assert shown(session(agent, model)) == ((stock, "stock") if stock else (MILLION, "catalog"))


@pytest.mark.parametrize(("alias", "tokens"), [("sonnet", 200_000), ("sonnet[1m]", MILLION)])
def test_an_alias_has_the_stock_window_of_the_model_behind_it(alias, tokens):
    meters = session(model=alias).feed(reading(9, resolved_model="claude-sonnet-4-6"))
    assert meters.meter.limit.tokens == tokens


def test_stock_is_below_remembered_and_above_advertised():
    assert shown(session(model="claude-opus-4-6", remembered=500_000)) == (500_000, "remembered")
    assert shown(session(model="claude-opus-4-6", advertised=MILLION)) == (200_000, "stock")


def test_an_outgrown_stock_window_yields_for_good_with_no_dispute():
    meters = session(model="claude-opus-4-6").feed(request("r", 200_001))
    assert shown(meters) == (MILLION, "catalog")
    assert meters.feed(event("compaction", after=9_000)).meter.limit.compacts_at == 967_000


def test_a_meter_stored_with_no_record_of_its_prompts_goes_by_its_fill():
    stored = {"agent": "claude-code", "model": "claude-opus-4-6", "facts": Facts(catalog=MILLION)}
    assert Meter(**stored, used=400_000).limit.tokens == MILLION
    assert Meter(**stored, used=400_000, fill_at_switch=400_000).limit.tokens == 200_000


@pytest.mark.parametrize(
    ("facts", "size", "used", "expected"),
    [
        ({}, 200_000, 360_000, (MILLION, "catalog", "disproved")),
        ({}, 200_000, 210_000, (200_000, "agent", "overfull")),
        ({"remembered": 200_000}, None, 360_000, (MILLION, "catalog", "disproved")),
        ({"remembered": 300_000}, 200_000, 360_000, (MILLION, "catalog", "disproved")),
        ({"remembered": 400_000}, 200_000, 360_000, (400_000, "remembered", "disproved")),
        ({"catalog": 9_000, "assumed": 50_000}, None, 20_000, (50_000, "assumed", "disproved")),
        ({"catalog": 90, "assumed": 99}, None, 200, (90, "catalog", "disproved", "overfull")),
        ({"served": 200_000}, 200_000, 360_000, (200_000, "served", "overfull")),
        ({"override": 200_000}, None, 360_000, (200_000, "override", "overfull")),
    ],
)
def test_an_accepted_prompt_disproves_a_smaller_figure(facts, size, used, expected):
    assert shown(session(**facts).feed(reading(used, size))) == expected


def test_a_long_reply_is_no_prompt():
    meters = session(catalog=272_000).feed(request("r", 260_000, output=60_000))
    assert shown(meters) == (272_000, "catalog", "overfull")


def test_a_disproof_outlasts_a_compaction_and_ends_at_a_switch():
    meters = session().feed(reading(360_000, 200_000), reading(30_000, 200_000))
    assert shown(meters) == (MILLION, "catalog", "disproved")
    assert meters.meter.limit.compacts_at is None
    assert explain(meters.meter.limit, 30_000, Conduct()) == [
        "The model accepted a prompt of 360,000 tokens, over the limit of 200,000 that the agent "
        "reports. The meter uses the catalog figure, 1,000,000, instead."
    ]
    assert shown(meters.feed(SWITCH)) == (200_000, "agent")


@pytest.mark.parametrize(
    ("events", "disproved"),
    [
        ([SWITCH], False),
        ([SWITCH, reading(360_000)], False),
        ([SWITCH, reading(361_000, model="a")], False),
        ([SWITCH, request("r", 361_000, model="a")], False),
        ([WORKING, SWITCH, reading(361_000), request("r", 362_000), IDLE], False),
        ([WORKING, SWITCH, IDLE, reading(361_000), WORKING, reading(361_000)], False),
        ([SWITCH, reading(361_000)], True),
        ([WORKING, SWITCH, IDLE, WORKING, reading(361_000)], True),
        ([WORKING, SWITCH, request("r", 361_000, model="b")], True),
    ],
)
def test_after_a_switch_only_the_new_models_prompts_count(events, disproved):
    meters = session(model="a").feed(reading(360_000, MILLION), *events)
    assert ("disproved" in meters.meter.limit.disputes) == disproved


def test_a_forks_inherited_fill_disproves_nothing():
    meters = Meters(
        reading(360_000, MILLION, "o"),
        event("open", model="b", agent_size=200_000, forked_from="o"),
        WORKING,
        reading(360_000),
    )
    assert shown(meters) == (200_000, "agent", "overfull")


def test_a_size_that_is_already_disproved_is_not_remembered():
    assert Remember(200_000) not in session().feed(reading(360_000), reading(9, 200_000)).effects


@pytest.mark.parametrize(
    ("agent", "facts", "size", "expected"),
    [
        ("goose", {}, 128_000, (MILLION, "catalog", "fallback")),
        ("goose", {"remembered": 128_000}, None, (MILLION, "catalog", "fallback")),
        ("goose", {"catalog": 64_000}, 128_000, (64_000, "catalog", "fallback")),
        ("goose", {"catalog": 131_072}, 128_000, (128_000, "agent")),
        ("goose", {"catalog": None}, 128_000, (128_000, "agent")),
        ("goose", {}, 200_000, (200_000, "agent")),
        ("opencode", {}, 128_000, (128_000, "agent")),
    ],
)
def test_a_known_fallback_yields_to_the_catalog(agent, facts, size, expected):
    assert shown(session(agent, "glm", **facts).feed(reading(60_000, size))) == expected


@pytest.mark.parametrize(
    ("facts", "events", "expected"),
    [
        ({}, [by_itself(170_000)], (200_000, "stock")),
        ({"remembered": MILLION}, [by_itself(155_000)], (200_000, "stock")),
        ({}, [reading(9), by_itself(170_000, at=stamp(0))], (200_000, "stock")),
        ({}, [event("compaction", before=170_000)], (MILLION, "catalog")),
        ({}, [by_itself(420_000)], (MILLION, "catalog")),
        ({}, [reading(9, MILLION), by_itself(170_000)], (MILLION, "agent")),
        ({}, [by_itself(170_000), reading(230_000)], (MILLION, "catalog")),
        ({}, [reading(160_000), by_itself(186_000)], (200_000, "stock")),
        ({}, [reading(160_000), reading(410_000), by_itself(420_000)], (MILLION, "catalog")),
        ({}, [reading(300_000), reading(165_000), by_itself(170_000)], (200_000, "stock")),
        ({}, [reading(300_000), by_itself(170_000, at=stamp(0))], (MILLION, "catalog")),
    ],
)
def test_an_automatic_compaction_shows_the_window(facts, events, expected):
    assert shown(session(**facts).feed(*events)) == expected


@pytest.mark.parametrize("late", [True, False])
def test_a_compaction_of_the_old_models_context_teaches_nothing(late):
    events = [reading(9_000), by_itself(170_000, at=stamp(0))] if late else [by_itself(170_000)]
    meters = session().feed(reading(170_000), SWITCH, *events)
    assert not any(isinstance(effect, CompactedItself) for effect in meters.effects)


@pytest.mark.parametrize(
    ("last", "before", "learns"),
    [(160_000, 172_000, True), (160_000, 196_000, False), (190_000, 196_000, True)],
)
def test_one_leap_far_past_the_habit_does_not_move_the_point(last, before, learns):
    meters = session().feed(reading(last, 200_000), by_itself(before))
    assert (CompactedItself(200_000, before) in meters.effects) == learns


SEEN = {"compaction_points": ((200_000, 140_000),)}


@pytest.mark.parametrize(
    ("agent", "facts", "events", "expected"),
    [
        ("claude-code", {}, [reading(9, 200_000)], 167_000),
        ("claude-code", {}, [], 967_000),
        ("claude-code", {}, [reading(9, 40_000)], None),
        ("codex", {}, [reading(9, 258_400)], 244_800),
        ("gemini-cli", {}, [reading(9, 1_048_576)], 524_288),
        ("goose", {}, [reading(9, 128_000)], 102_400),
        ("goose", {"served": 258_400}, [reading(9, 128_000)], 102_400),
        ("goose", {"served": 4_096}, [reading(9, 128_000)], None),
        ("other", {}, [reading(9, 200_000)], None),
        ("other", SEEN, [reading(9, 200_000)], 140_000),
        ("claude-code", SEEN, [reading(9, 200_000)], 140_000),
        ("claude-code", SEEN, [reading(9, MILLION)], 967_000),
        ("claude-code", SEEN, [reading(160_000, 200_000)], 167_000),
        ("claude-code", {}, [reading(174_000, 200_000)], 167_000),
        ("claude-code", {}, [reading(190_000, 200_000)], None),
        ("claude-code", SEEN, [event("configure", compacts_at=90), reading(9, 200_000)], 90),
        ("claude-code", {}, [event("configure", compacts_at=90), SWITCH], 167_000),
        ("claude-code", {}, [SWITCH | {"compacts_at": 90}], 90),
    ],
)
def test_where_the_agent_compacts(agent, facts, events, expected):
    assert session(agent, **facts).feed(*events).meter.limit.compacts_at == expected


def test_another_makers_model_gives_no_hint_of_the_agents_window():
    assert session(model="glm-5.2").meter.limit.compacts_at is None


def test_claude_code_at_166_000_of_200_000_has_under_a_turn_left():
    meters = session()
    for used in (131_000, 140_000, 146_000, 158_000, 166_000):
        meters.feed(WORKING, reading(used, 200_000), IDLE)
    assert (meters.meter.turns_left, meters.meter.tokens_left) == (TurnsLeft(0, 0), 1_000)


def test_any_figures_give_a_limit_that_can_be_explained_and_the_shortcut_agrees():
    luck = random.Random(3)
    sizes = [None, None, 4_096, 128_000, 170_000, 200_000, 258_400, 360_000, MILLION]
    for _ in range(3_000):
        facts = Facts(*luck.choices(sizes, k=6), upper_bound=luck.random() < 0.2)
        facts = luck.choice([facts, Facts(remembered=facts.remembered, catalog=facts.catalog)])
        meter = Meter(
            agent=luck.choice(["claude-code", "codex", "goose", ""]),
            model=luck.choice(["claude-opus-4-6", "gpt-5.4", "m"]),
            facts=facts,
            **{name: luck.choice(sizes) for name in ("used", "accepted", "agent_size")},
            shown_window=luck.choice([None, 200_000]),
            stated_point=luck.choice([None, None, 150_000]),
        )
        limit = decide(
            facts,
            agent=meter.agent_size,
            used=meter.used,
            accepted=meter.largest_prompt,
            profile=meter.profile,
            shown_window=meter.shown_window,
            stated_point=meter.stated_point,
        )
        assert meter.limit == limit
        assert bool(explain(limit, meter.used, Conduct())) == limit.disputed
        assert not limit.tokens or 0 < limit.full_at <= limit.tokens
