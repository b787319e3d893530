import copy
import json
import random
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from django.utils import timezone

from sessions_app.ledger.price_list import ListPrice
from sessions_app.limits import catalog, loaded_tables
from sessions_app.limits.table_parser import TableError, parse
from sessions_app.limits.table_schema import library_objects
from sessions_app.management import prices as commands
from sessions_app.models import Price, PriceTable, Request
from tests.support import event, eventually
from tests.support.database import assert_exact
from tests.support.ledger import request

NEW = "claude-opus-5-6"


def entry(dollars, provider="anthropic", **fields):
    rates = {"input_cost_per_token": dollars / 1e6, "output_cost_per_token": dollars * 5 / 1e6}
    return {"litellm_provider": provider, "mode": "chat", **rates, **fields}


LITELLM = {
    "sample_spec": {"max_input_tokens": "words", "litellm_provider": "words"},
    NEW: entry(
        4,
        max_input_tokens=900_000,
        cache_creation_input_token_cost=5e-06,
        cache_creation_input_token_cost_above_1hr=9e-06,
        input_cost_per_token_above_200k_tokens=8e-06,
        input_cost_per_token_batches=2e-06,
        search_context_cost_per_query={"search_context_size_medium": 0.02},
        provider_specific_entry={"us": 1.5, "fast": 3},
    ),
    "acme-1": entry(2, "acme", max_input_tokens=50_000),
    "acme/stepped": {
        "litellm_provider": "acme",
        "tiered_pricing": [{"range": [0, 1000.0], **entry(1)}, {"range": [1000, 9e6], **entry(3)}],
    },
    "acme/unknown": entry(0, "acme", max_input_tokens=7),
    "ollama/llama3": entry(1, "ollama"),
}
DATED = [
    {"prices": {"input_mtok": 4, "output_mtok": 20, "input_audio_mtok": 1}},
    {
        "constraint": {"start_date": "2026-10-01"},
        "prices": {"input_mtok": {"base": 3, "tiers": [{"start": 200_000, "price": 6}]}},
    },
]
GENAI = [
    {
        "id": "anthropic",
        "name": "Anthropic",
        "api_pattern": "unused",
        "model_match": {"contains": "claude"},
        "models": [
            {
                "id": NEW,
                "match": {"or": [{"starts_with": NEW}, {"regex": "^claude-5-6-opus$"}]},
                "context_window": 800_000,
                "prices": DATED,
                "price_variants": [{"when": {"speed": "fast"}, "prices": {"input_mtok": 9}}],
            }
        ],
    }
]


def run(*arguments):
    return CliRunner().invoke(commands.prices, arguments, catch_exceptions=False)


@pytest.fixture
def load(tmp_path, transactional_db):
    def update(document):
        content = document if isinstance(document, bytes) else json.dumps(document).encode()
        (path := tmp_path / "table.json").write_bytes(content)
        return run("update", str(path))

    return update


def window(provider, model):
    loaded_tables.refresh()
    return catalog.window(provider, model)


def test_litellms_table_gives_prices_and_windows(load, cost_of):
    assert (window("", NEW), cost_of(NEW, cost=9)) == (1_000_000, "9")
    assert "Models: 4." in load(LITELLM).output
    assert [row.cost for row in Request.objects.all()] == [4 * 10**11]
    assert (window("", NEW), window("", "acme-1"), window("acme", "unknown")) == (
        900_000,
        50_000,
        7,
    )
    assert cost_of(f"{NEW}-20261201", input=300_000) == "2.4"
    assert cost_of(NEW, cache_write=100_000, cache_write_1h=100_000, web_searches=1) == "0.92"
    assert (cost_of(NEW, tier="fast", region="us"), cost_of(NEW, tier="batch")) == ("1.8", "0.2")
    assert (cost_of("stepped", provider="acme"), cost_of("stepped")) == ("0.3", None)
    assert (cost_of("acme/unknown"), cost_of("ollama/llama3")) == (None, None)
    assert_exact()


@pytest.mark.parametrize("document", [GENAI, {"units": {}, "providers": GENAI}])
def test_genai_prices_data_gives_dated_prices_and_windows(load, cost_of, document):
    load(document)
    assert (cost_of(NEW), cost_of(NEW, at="2026-10-01T00:00:00Z")) == ("0.4", "0.3")
    assert (cost_of(NEW, tier="fast"), cost_of(f"{NEW}-distill")) == ("0.9", None)
    assert window("anthropic", NEW) == 800_000


def test_a_table_beats_the_built_in_price_of_its_time_and_loses_to_an_admins(cost_of):
    table = parse(json.dumps({"gpt-5.6-sol": entry(7, "openai")}).encode())
    loaded_tables.add("a file", table.format, table.hosts, datetime(2026, 9, 1, tzinfo=UTC))
    # The built-in price changes on 21 August and on 1 December.
    days = ("08-20", "08-21", "11-30", "12-01")
    costs = [cost_of("gpt-5.6-sol", at=f"2026-{day}T12:00:00Z") for day in days]
    assert costs == ["0.5", "0.7", "0.7", "0.5"]
    assert cost_of("gpt-5.6-sol", tier="priority") is None
    Price.objects.create(model="gpt-5.6-sol", input=1, output=1)
    assert cost_of("gpt-5.6-sol") == "0.1"


def test_a_table_that_agrees_but_says_less_loses_nothing(load, cost_of):
    load({"claude-opus-4-8": entry(5), "claude-sonnet-4-5": entry(3), "gpt-4o": entry(9, "openai")})
    assert cost_of("claude-opus-4-8", tier="fast", web_searches=1) == "1.01"
    assert cost_of("claude-sonnet-4-5", input=300_000) == "1.8"
    assert (cost_of("gpt-4o-2024-08-06"), window("", "gpt-4o")) == ("0.9", 128_000)


def test_tables_add_up_and_can_be_listed_and_removed(load, cost_of):
    for document in (LITELLM, GENAI, GENAI):
        load(document)
    assert (window("", NEW), cost_of("acme-1")) == (800_000, "0.2")
    listed = [line.split()[2:4] for line in run("list").output.splitlines()[1:]]
    assert listed == [["genai-prices", "1"], ["LiteLLM", "3"]]
    run("remove")
    assert (window("", NEW), Request.objects.get().cost) == (1_000_000, None)
    assert "No table is loaded" in run("list").output


def test_an_entry_that_cannot_be_read_is_named(load):
    result = load({**LITELLM, "broken": entry(-1)})
    assert (result.exit_code, "'broken': input_cost_per_token" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "not JSON"),
        (b"\xff\xfe\xfa", "not JSON"),
        ({"a": 1}, "neither genai-prices"),
        ([], "no model"),
        ({"m": entry(float("nan"))}, "'m': input_cost_per_token"),
        ([{"id": "a", "models": [{"id": "m", "match": {"regex": "("}}]}], "regular expression"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 2**20 + b"{}", "larger than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_leaves_the_old_one(load, monkeypatch, content, cause):
    monkeypatch.setattr(commands, "MAX_BYTES", 2**20)
    load(GENAI)
    result = load(content)
    assert (result.exit_code, cause in result.output, window("", NEW)) == (1, True, 800_000)


def test_a_url_is_fetched_within_limits(transactional_db, mock_provider, monkeypatch, tmp_path):
    def moved(handler):
        handler.send_response(302)
        handler.send_header("Location", "/table")
        handler.end_headers()

    def endless(handler):
        handler.send_response(200)
        handler.end_headers()
        while True:
            handler.wfile.write(b" " * 65_536)

    monkeypatch.setattr(commands, "MAX_BYTES", 2**20)
    mock = mock_provider({"/table": GENAI, "/moved": moved, "/endless": endless})
    assert run("update", f"{mock.url}/table?key=secret").exit_code == 0
    assert "answered 404" in run("update", f"{mock.url}/absent").output
    assert f"redirects to {mock.url}/table" in run("update", f"{mock.url}/moved").output
    assert "larger than" in run("update", f"{mock.url}/endless").output
    assert "needs http://" in run("update", mock.url.replace("http", "ftp")).output
    assert "No such file" in run("update", str(tmp_path / "absent")).output
    monkeypatch.setattr(commands, "TIMEOUT_SECONDS", 0.05)
    assert "did not arrive" in run("update", f"{mock.hold().url}/table").output
    assert PriceTable.objects.get().source == f"{mock.url}/table"


def test_a_running_server_picks_up_a_table(server, api, tmp_path):
    api.send(event("open", model="acme-1"), request("a", 10**6, output=0))
    (path := tmp_path / "table.json").write_text(json.dumps(LITELLM))
    assert server.run("prices", "update", str(path)).returncode == 0
    api.send(request("b", 10**6, output=0, context=False))
    assert api.session()["cost"]["estimated"] == "4"
    eventually(lambda: api.session()["limit"]["candidates"].get("catalog") == 50_000)


ODD = [None, True, -1, 0, 1e300, 10**40, 0.5, "", "x\0", "\ud800", "(", "1e999999", [], [[]], {}]


def mangled(document, chance):
    document = copy.deepcopy(document)
    for _ in range(chance.randint(1, 3)):
        places, unvisited = [], [document]
        for part in unvisited:
            for key in range(len(part)) if isinstance(part, list) else part:
                places.append((part, key))
                unvisited += [part[key]] if isinstance(part[key], list | dict) else []
        if places:
            part, key = chance.choice(places)
            part[key] = copy.deepcopy(chance.choice(ODD))
            if chance.random() < 0.2:
                del part[key]
    return json.dumps(document).encode()


@pytest.mark.parametrize("document", [LITELLM, GENAI], ids=["litellm", "genai-prices"])
def test_a_mangled_table_is_refused_or_usable(document):
    chance, usable = random.Random(12), 0
    for _ in range(300):
        try:
            hosts = library_objects(json.dumps(parse(mangled(document, chance)).hosts))
        except TableError:
            continue
        table = catalog.Catalog([(timezone.now().date(), hosts)])
        assert table.window("", NEW) > 0
        for tier, region in (("", ""), ("fast", "us"), ("batch", "")):
            rates = ListPrice(table, "", NEW, timezone.now()).rates(tier, region)
            usable += rates is not None and rates.input.base >= 0
    assert usable > 20
