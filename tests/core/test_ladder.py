import pytest

from sessions_app.core.disputes import explain
from sessions_app.core.ladder import Facts, decide
from ullage.probes import Conduct

RUNGS = ["override", "served", "agent", "remembered", "advertised", "catalog", "assumed"]


@pytest.mark.parametrize("first", range(len(RUNGS)))
def test_the_first_rung_with_a_value_wins(first):
    values = {rung: 1000 + n for n, rung in enumerate(RUNGS) if n >= first}
    outside = {rung: tokens for rung, tokens in values.items() if rung != "agent"}
    limit = decide(Facts(**outside), agent=values.get("agent"))
    assert (limit.origin, limit.tokens, limit.candidates) == (RUNGS[first], 1000 + first, values)


def test_with_no_rung_the_limit_is_unknown():
    limit = decide(Facts(), used=5000)
    assert (limit.origin, limit.tokens, limit.disputed) == ("unknown", None, False)


def test_the_sessions_override_beats_the_admins():
    assert decide(Facts(override=2000), override=3000).tokens == 3000


@pytest.mark.parametrize(
    ("facts", "agent", "expected"),
    [
        (Facts(advertised=8192, upper_bound=True), 128_000, (8192, "advertised")),
        (Facts(advertised=8192, upper_bound=True, remembered=9000), None, (8192, "advertised")),
        (Facts(advertised=8192, upper_bound=True), 4096, (4096, "agent")),
        (Facts(advertised=8192), 128_000, (128_000, "agent")),
        (Facts(advertised=8192, upper_bound=True, override=9000), 128_000, (9000, "override")),
    ],
)
def test_an_upper_bound_beats_only_a_larger_claim(facts, agent, expected):
    limit = decide(facts, agent=agent)
    assert (limit.tokens, limit.origin) == expected


@pytest.mark.parametrize(
    ("facts", "agent", "used", "disputes"),
    [
        (Facts(served=4096), 128_000, 0, ("agent_above_served",)),
        (Facts(served=258_400), 128_000, 0, ("agent_below_served",)),
        (Facts(served=272_000), 258_400, 0, ()),
        (Facts(served=272_000), 258_399, 0, ("agent_below_served",)),
        (Facts(advertised=200_000), 200_001, 0, ("agent_above_advertised",)),
        (Facts(), 1000, 1000, ()),
        (Facts(), 1000, 1001, ("overfull",)),
    ],
)
def test_disputes(facts, agent, used, disputes):
    limit = decide(facts, agent=agent, used=used)
    assert limit.disputes == disputes
    assert bool(explain(limit, used, Conduct())) == bool(disputes)


def test_the_remedy_never_asks_for_more_than_the_model_has():
    limit = decide(Facts(served=4096, advertised=32_768), agent=128_000)
    sentences = explain(limit, 0, Conduct("Ollama", cuts_silently=True, remedy="Set {tokens}."))
    assert (
        "assumes 128,000 but Ollama serves 4,096, so history is being cut silently" in sentences[0]
    )
    assert sentences[1:] == [
        "Set 32768.",
        "The model stops at 32,768, so lower the agent's window.",
    ]
