from datetime import date

from sessions_app.models import Price, Provider

OPUS = "claude-opus-4-8"
KEPT = {"cache_write": 100_000, "cache_write_1h": 100_000}


def price(model, input, **fields):
    Price.objects.create(model=model, input=input, output=0, **fields)


def test_an_hours_write_and_a_search_have_their_own_rates(cost_of):
    price("mine", 1, cache_write=2, cache_write_1h=7, web_search=20)
    assert cost_of("mine", web_searches=2, **KEPT) == "0.74"


def test_rates_that_are_left_empty(cost_of):
    price("flat", 1)
    price(OPUS, 4, cache_write=5)
    assert (cost_of("flat", **KEPT), cost_of(OPUS, **KEPT)) == ("0.1", "0.8")
    assert (cost_of("flat", web_searches=1), cost_of(OPUS, web_searches=1)) == (None, "0.41")


def test_a_tier_or_region_takes_its_own_price_else_the_listed_factor(cost_of):
    price(OPUS, 1)
    price("mine", 1)
    assert (cost_of(OPUS, tier="fast", region="us"), cost_of("mine", tier="fast")) == ("0.22", None)
    assert cost_of("mine", region="us") is None
    price(OPUS, 30, tier="Fast")
    price("mine", 5, region="US")
    assert (cost_of(OPUS, tier="fast", region="us"), cost_of(OPUS)) == ("3.3", "0.1")
    assert (cost_of("mine", region="us"), cost_of("mine", region="global")) == ("0.5", "0.1")


def test_a_price_for_one_tier_leaves_the_others_listed(cost_of):
    price(OPUS, 30, tier="priority", since=date(2026, 1, 1))
    assert (cost_of(OPUS, tier="priority"), cost_of(OPUS)) == ("3", "0.5")
    assert cost_of(OPUS, tier="priority", at="2025-12-31T23:59:59Z") is None


def test_a_region_in_the_priced_name_is_not_charged_twice(cost_of):
    price(name := f"us.anthropic.{OPUS}", 1)
    assert cost_of(name, region="us") == "0.1"


def test_a_price_follows_a_providers_aliases_and_spellings(cost_of):
    Provider.objects.create(name="box", aliases=["Attic"], kind="ollama", url="http://127.0.0.1:1")
    price("qwen3", 1, provider="attic")
    price("phi4:latest", 2, provider="box")
    assert cost_of("Qwen3:latest", provider="BOX") == "0.1"
    assert cost_of("phi4", provider="attic") == "0.2"
    assert (cost_of("qwen3:8b", provider="box"), cost_of("qwen3", provider="x")) == (None, None)


def test_a_price_covers_the_long_context_spelling_unless_that_has_its_own(cost_of):
    price("long[1m]", 2)
    price("long", 1)
    price("mine", 3)
    assert [cost_of(model) for model in ("long[1m]", "long", "mine[1M]")] == ["0.2", "0.1", "0.3"]
