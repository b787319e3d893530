from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from sessions_app.core.ledger import Counts, dollars
from sessions_app.ledger.pricing import Pricing, listed_rates
from sessions_app.models import Provider, Request

OPUS, SONNET, NEW = "claude-opus-4-8", "claude-sonnet-4-6", "claude-opus-5-6"
ON_BEDROCK = "anthropic.claude-sonnet-4-5-20250929-v1:0"
NOW = datetime(2026, 12, 1, tzinfo=UTC)


def test_the_reported_cases(cost_of):
    kept = {"cache_write": 100_000, "cache_write_1h": 100_000}
    assert cost_of(OPUS, input=100_010, output=500, **kept) == "1.01255"
    assert cost_of(OPUS, input=52_000, cache_read=50_000, output=1000, tier="fast") == "0.12"
    codex = {"input": 40_000, "cache_read": 30_000, "output": 1000, "provider": "openai"}
    assert cost_of("gpt-5.4", tier="priority", **codex) == "0.095"
    assert cost_of(SONNET, input=9000, output=600, web_searches=4) == "0.076"
    passes = {"input": 122_804, "cache_read": 121_000, "cache_write": 1800, "fill": 62_202}
    assert cost_of(SONNET, output=450, **passes) == "0.049812"
    assert cost_of("claude-opus-4-7", input=70_000, output=3000) == "0.425"


@pytest.mark.parametrize(
    ("model", "fields", "cost"),
    [
        *((OPUS, {"tier": t}, "0.5") for t in ("Standard", "default", "AUTO", "normal", "")),
        (OPUS, {"tier": "FAST", "region": "US"}, "1.1"),
        (OPUS, {"tier": "batch", "web_searches": 1}, "0.26"),
        (OPUS, {"region": "us", "web_searches": 1}, "0.56"),
        (OPUS, {"region": "not_available"}, "0.5"),
        (OPUS, {"tier": "fast", "cache_write": 100_000, "cache_write_1h": 40_000}, "1.55"),
        (OPUS, {"cache_write_1h": 900_000}, "1"),
        ("claude-haiku-4-5", {"region": "us"}, "0.1"),
        ("gpt-5.5", {"tier": "priority"}, "1.25"),
        ("gpt-5.4", {"tier": "flex", "region": "eu"}, "0.1375"),
        # The tier was first listed after this model's price had fallen from $5 to $4.
        ("gpt-5.6-sol", {"tier": "priority", "at": "2026-08-01T00:00:00Z"}, "1"),
        ("gemini-2.5-flash", {"tier": "priority"}, "0.054"),
        ("gemini-2.5-flash", {"tier": "flex"}, "0.015"),
        ("claude-sonnet-4-5", {"input": 300_000}, "1.8"),
        ("claude-sonnet-4-5", {"input": 300_000, "fill": 150_000}, "0.9"),
        (ON_BEDROCK, {"provider": "aws.bedrock"}, "0.3"),
        (f"global.{ON_BEDROCK}", {"provider": "aws.bedrock"}, "0.3"),
        (f"eu.{ON_BEDROCK}", {"provider": "aws.bedrock"}, "0.33"),
        (f"us.{ON_BEDROCK}", {"region": "us"}, "0.33"),
        (f"us-gov.{ON_BEDROCK}", {}, "0.36"),
        (f"bedrock/us-gov-west-1/{ON_BEDROCK}", {}, "0.36"),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", {}, "0.3"),
        ("us.amazon.nova-pro-v1:0", {"provider": "aws.bedrock"}, "0.08"),
        ("claude-sonnet-4-5@20250929", {"provider": "gcp.vertex_ai", "region": "us-east5"}, "0.33"),
        ("gemini-2.5-flash", {"provider": "gcp.gemini"}, "0.03"),
        ("o3", {"provider": "azure.ai.openai"}, "0.2"),
        ("azure/us/gpt-5.4", {}, "0.275"),
        ("grok-3", {"provider": "x_ai"}, "0.3"),
        ("mistral-large-2411", {"provider": "mistral_ai"}, "0.2"),
    ],
)
def test_a_request_is_priced_by_what_it_carries(cost_of, model, fields, cost):
    assert cost_of(model, **fields) == cost


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        (NEW, {}),
        (SONNET, {"tier": "fast"}),
        ("gpt-5.4", {"tier": "scale"}),
        (OPUS, {"region": "mars"}),
        ("mistral-large-2411", {"web_searches": 1}),
        ("gpt-6-sol", {"cache_write": 10, "cache_write_1h": 10}),
        ("eu.amazon.nova-pro-v1:0", {"provider": "aws.bedrock"}),
    ],
)
def test_an_unknown_price_gives_the_agents_figure_or_none(cost_of, model, fields):
    assert [cost_of(model, **fields, cost=cost) for cost in (None, 0, 7.5)] == [None, None, "7.5"]


def test_a_known_price_beats_the_agents_figure(cost_of):
    assert cost_of(OPUS, cost=7.5) == "0.5"


def test_a_cost_too_large_to_store_is_unpriced(cost_of):
    assert cost_of(OPUS, web_searches=10**9) is None


def test_only_a_server_that_runs_the_model_itself_has_no_list_price(cost_of):
    Provider.objects.create(name="box", kind="vllm", url="http://127.0.0.1:1")
    Provider.objects.create(name="local", kind="litellm", url="http://127.0.0.1:2")
    Provider.objects.create(name="work", kind="openai-compatible", url="https://api.z.ai/api")
    assert cost_of(OPUS, provider="box", cost=1) is None
    assert cost_of("qwen3", provider="ollama", cost=1) is None
    assert cost_of("hosted_vllm/gpt-5", provider="local", cost=1) is None
    assert cost_of(OPUS, provider="local") == "0.5"
    assert cost_of(f"bedrock/us.{ON_BEDROCK}", provider="local") == "0.33"
    assert cost_of("glm-5.2", provider="work") == "0.14"


def test_a_sum_pays_no_long_context_tier_and_no_fee_for_a_request(db):
    pricing, counts = Pricing(lambda name: None), Counts(3, 10**6)
    assert dollars(pricing.cost_of_sum("", "claude-sonnet-4-5", NOW, counts)) == 3
    assert pricing.cost_of_sum("", NEW, NOW, counts) is None
    one = Request.blank(provider="perplexity", model="sonar", at=NOW, input=10**6)
    assert pricing.cost(one) > pricing.cost_of_sum("perplexity", "sonar", NOW, counts) > 0


@pytest.mark.parametrize("tokens", [13_000, 300_001])
def test_hours_searches_and_tiers_cost_what_the_library_says(db, tokens):
    pricing, compared = Pricing(lambda name: None), {"hour": 0, "search": 0, "tier": 0}
    makers = [p for p in get_snapshot().providers if p.id in ("anthropic", "openai", "google")]
    for provider, model in ((p, m) for p in makers for m in p.models):
        rates = listed_rates(model.get_prices(NOW))
        if not (rates and model.is_match(model.id) and provider.model_match.is_match(model.id)):
            continue
        hour, searches = 300 if rates.cache_write_1h else 0, 3 if rates.per_search else 0
        usage = genai_prices.Usage(
            input_tokens=tokens,
            output_tokens=777,
            cache_read_tokens=5003,
            cache_write_tokens=501,
            cache_write_1h_tokens=hour,
            web_searches=searches,
        )
        variants = [v.when for v in model.price_variants or () if v.constraint is None]
        variants += (v.when for v in model.price_variants or () if _active(v.constraint))
        for when in ({}, *variants):
            row = Request.blank(provider=provider.id, model=model.id, at=NOW)
            row.set_counts(Counts(1, tokens, 777, 5003, 501))
            row.cache_write_1h, row.web_searches, row.tier = hour, searches, "".join(when.values())
            theirs = model.get_prices(NOW, when).calc_price(usage)["total_price"]
            assert dollars(pricing.cost(row)) == theirs, (model.id, when)
            for name, used in (("hour", hour), ("search", searches), ("tier", when)):
                compared[name] += bool(used)
    assert min(compared.values()) > 40


def _active(constraint):
    return constraint is not None and constraint.active(NOW)
