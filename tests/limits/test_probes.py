"""Each probe against recorded replies where there are any, else against its server's documents."""

import pytest

from tests.support.provider import recorded, vllm_models

UNLOADED = "unloaded"


def rows(*models):
    return {"/v1/models": {"data": list(models)}}


def ollama(ps, show):
    return {
        "/api/version": recorded("ollama-version"),
        "/v1/models": recorded("ollama-v1-models"),
        "/api/tags": recorded("ollama-tags"),
        "/api/ps": recorded(f"ollama-ps-{ps}"),
        "/api/show": recorded(f"ollama-show-{show}"),
    }


LLAMA = {"/v1/models": recorded("llamacpp-c8192-np4-models")}
OLDER_LLAMA = {
    **rows({"id": "tiny", "owned_by": "llamacpp", "meta": {"n_ctx_train": 16_384}}),
    "/props": recorded("llamacpp-c8192-np4-props"),
    "/api/tags": {"models": []},
}
ROUTER = {"/v1/models": recorded("llamacpp-router-models-loaded")}
VLLM = rows(
    {"id": "base", "owned_by": "vllm", "max_model_len": 32_768},
    {"id": "lora", "owned_by": "vllm", "max_model_len": None, "parent": "base"},
)
SGLANG = rows({"id": "m", "owned_by": "sglang", "max_model_len": 131_072})
POOL = {"max_req_input_len": 40_954, "max_total_num_tokens": 40_960}
INSTANCES = [{"id": i, "config": {"context_length": n}} for i, n in (("m", 4096), ("m:2", 8192))]
LM_STUDIO = {
    "/api/v1/models": {
        "models": [
            {"key": "m", "max_context_length": 262_144, "loaded_instances": INSTANCES},
            {
                "key": "g",
                "max_context_length": 9000,
                "loaded_instances": [{"id": "g", "config": {"context_length": 2048}}],
                "variants": ["g@q4_k_m", "g@q8_0"],
                "selected_variant": "g@q4_k_m",
            },
            {"key": "cold", "max_context_length": 32_768, "loaded_instances": []},
        ]
    }
}
OLDER_ROW = {
    "id": "m",
    "state": "loaded",
    "quantization": "Q4_K_M",
    "max_context_length": 9000,
    "loaded_context_length": 2000,
}
TGI = {"/info": {"model_id": "org/m", "max_total_tokens": 4096, "max_input_tokens": 4095}}
LITELLM = {
    "/model/info": recorded("litellm-model-info"),
    "/v1/models": recorded("litellm-v1-models"),
}
DATED = {"canonical_slug": "a/m-20260101", "context_length": 9000}
OPENROUTER = {
    "/api/v1/models": {
        "data": [{"id": "a/m", **DATED, "top_provider": {"context_length": None}}],
        "links": {"next": "http://127.0.0.1:1/api/v1/models?offset=1"},
    },
    "/api/v1/models?offset=1": {
        "data": [{"id": "a/m:free", **DATED, "top_provider": {"context_length": 2620}}]
    },
}
OPUS = {"id": "opus-1", "type": "model", "max_input_tokens": 200_000, "max_tokens": 64_000}
ANTHROPIC = {
    "/v1/models/opus": OPUS,
    "/v1/models": {"data": [OPUS], "has_more": True, "last_id": "opus-1"},
    "/v1/models?limit=1000&after_id=opus-1": {"data": [{"id": "opus-2"}], "has_more": False},
}
PRO = {"name": "models/pro", "inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536}
GEMINI = {
    "/v1beta/models/pro": PRO,
    "/v1beta/models": {"models": [PRO], "nextPageToken": "2"},
    "/v1beta/models?pageSize=1000&pageToken=2": {"models": [{"name": "models/flash"}]},
}
MISTRAL = rows({"id": "large-1", "aliases": ["large"], "max_context_length": 131_072})

CASES = [
    ("llamacpp", LLAMA, "any name", 2048, 16_384, "meta.n_ctx"),
    ("llamacpp", OLDER_LLAMA, "tiny", 2048, 16_384, "default_generation_settings.n_ctx"),
    ("llamacpp", ROUTER, "tiny", 2048, 16_384, "meta.n_ctx"),
    ("llamacpp", ROUTER, "short", UNLOADED, None, None),
    ("ollama", ollama("tiny-loaded", "no-num_ctx"), "TINY", 4096, 16_384, "ps context_length"),
    ("ollama", ollama("tiny-loaded", "no-num_ctx"), "tiny:8b", UNLOADED, 16_384, "llama.context_length"),
    ("ollama", ollama("empty", "num_ctx-8192"), "tiny-8k", UNLOADED, 8192, "num_ctx"),
    ("ollama", ollama("empty", "num_ctx-over-train"), "tiny-1m", UNLOADED, 16_384, "llama.context_length"),
    ("ollama", ollama("empty", "num_ctx-8192"), "big:120b-cloud", 16_384, None, "llama.context_length"),
    ("vllm", VLLM, "lora", 32_768, None, "max_model_len"),
    ("sglang", {**SGLANG, "/server_info": POOL}, "m", 40_954, 131_072, "max_req_input_len"),
    ("sglang", {**SGLANG, "/get_server_info": POOL}, "m", 40_954, 131_072, "max_req_input_len"),
    ("sglang", SGLANG, "m", None, 131_072, "max_model_len"),
    ("lmstudio", LM_STUDIO, "m", 4096, 262_144, "config.context_length"),
    ("lmstudio", LM_STUDIO, "m:2", 8192, 262_144, "config.context_length"),
    ("sglang", {**SGLANG, "/server_info": POOL}, "default", 40_954, 131_072, "max_req_input_len"),
    ("lmstudio", LM_STUDIO, "g@Q4_K_M", 2048, 9000, "config.context_length"),
    ("lmstudio", LM_STUDIO, "g@q8_0", UNLOADED, 9000, "max_context_length"),
    ("lmstudio", {"/api/v0/models": {"data": [OLDER_ROW]}}, "m@q4_k_m", 2000, 9000, "loaded_context_length"),
    ("lmstudio", LM_STUDIO, "cold", UNLOADED, 32_768, "max_context_length"),
    ("lmstudio", {"/api/v0/models": {"data": [OLDER_ROW]}}, "m", 2000, 9000, "loaded_context_length"),
    ("tgi", TGI, "tgi", 4095, None, "max_input_tokens"),
    ("litellm", LITELLM, "mixed", None, 128_000, "max_input_tokens"),
    ("litellm", LITELLM, "local", None, None, None),
    ("openrouter", OPENROUTER, "a/m:nitro", None, 9000, "models context_length"),
    ("openrouter", OPENROUTER, "a/m-20260101", None, 9000, "models context_length"),
    ("openrouter", OPENROUTER, "a/m-20260101:free", None, 2620, "(other routes reach 9,000)"),
    ("openrouter", OPENROUTER, "a/m:free", None, 2620, "(other routes reach 9,000)"),
    ("anthropic", ANTHROPIC, "opus[1m]", None, 200_000, "max_input_tokens"),
    ("gemini", GEMINI, "models/pro", None, 1_048_576, "inputTokenLimit"),
    ("openai-compatible", rows({"id": "a/b", "context_window": 8192}), "a/b", None, 8192, "context_window"),
    ("openai-compatible", MISTRAL, "large", None, 131_072, "max_context_length"),
    ("openai-compatible", {"/v1/models": [{"id": "m", "context_length": 512}]}, "m", None, 512, "context_length"),
    ("openai-compatible", rows({"id": "m", "max_tokens": 4096}), "m", None, None, None),
]  # fmt: skip


@pytest.mark.parametrize("told_the_kind", [True, False], ids=["named", "auto"])
@pytest.mark.parametrize("case", CASES, ids=[f"{case[0]}-{case[2]}" for case in CASES])
def test_each_server_gives_its_limit_with_the_evidence(ask, mock_provider, case, told_the_kind):
    kind, routes, model, served, advertised, field = case
    outcome = ask(kind if told_the_kind else "auto", mock_provider(routes).url, model)
    answer = outcome.value
    assert (outcome.error, outcome.kind) == ("", kind)
    assert (UNLOADED if answer.unloaded else answer.served and answer.served.tokens) == served
    assert (answer.advertised and answer.advertised.tokens) == advertised
    evidence = answer.served or answer.advertised
    assert evidence.field.endswith(field) if field else evidence is None


@pytest.mark.parametrize(
    ("kind", "routes", "names"),
    [
        ("anthropic", ANTHROPIC, ["opus-1", "opus-2"]),
        ("gemini", GEMINI, ["pro", "flash"]),
        ("openrouter", OPENROUTER, ["a/m", "a/m:free"]),
        ("tgi", TGI, ["org/m"]),
        (
            "openai-compatible",
            {
                "/v1/models": {"data": [{"id": "a"}], "has_more": True},
                "/v1/models?after=a": {"data": [{"id": "b"}]},
            },
            ["a", "b"],
        ),
    ],
)
def test_listing_follows_paging(ask, mock_provider, kind, routes, names):
    assert list(ask(kind, mock_provider(routes).url).value) == names


def test_recognising_a_server_costs_no_second_request(ask, mock_provider):
    provider = mock_provider(VLLM)
    assert ask("auto", provider.url, "base").kind == "vllm"
    assert len(provider.seen) == 1


def test_llamacpp_is_understood_through_the_generic_probe_too(ask, mock_provider):
    assert ask("openai-compatible", mock_provider(OLDER_LLAMA).url, "x").value.served.tokens == 2048


def test_a_router_is_never_asked_in_a_way_that_loads_a_model(ask, mock_provider):
    unloading = recorded("llamacpp-router-props-unloaded-noautoload")
    router = mock_provider(
        {**rows({"id": "a&b", "status": {"value": "loaded"}}), "/props": unloading}
    )
    assert ask("llamacpp", router.url, "a&b").value.unloaded
    assert [seen.path for seen in router.seen] == [
        "/v1/models",
        "/props?model=a%26b&autoload=false",
    ]


@pytest.mark.parametrize(
    ("kind", "routes", "error"),
    [
        ("llamacpp", {"/v1/models": recorded("llamacpp-loading-models")}, "503: the server is still loading"),
        ("auto", {"/v1/models": recorded("llamacpp-loading-models")}, "503: the server is still loading"),
        ("llamacpp", ROUTER, "does not list this model"),
        ("vllm", {"/v1/models": vllm_models(other=1)}, "does not list this model"),
        ("vllm", {"/v1/models": vllm_models(m=10**12)}, "not a plausible number"),
        ("ollama", ollama("empty", "unknown"), "does not list this model"),
        ("ollama", ollama("empty", "cloud-disabled"), "gave 403"),
        ("litellm", {"/model/info": recorded("litellm-model-info-nokey")}, "missing or wrong key"),
        ("auto", {**ollama("empty", "unknown"), "/api/version": (500, "")}, "/api/version gave 500"),
        ("auto", {}, "no known kind of server answers here"),
    ],
)  # fmt: skip
def test_what_a_server_cannot_answer_is_an_error_and_not_a_figure(
    ask, mock_provider, kind, routes, error
):
    outcome = ask(kind, mock_provider(routes).url, "m")
    assert outcome.value is None
    assert error in outcome.error


@pytest.mark.parametrize(
    ("kind", "header", "value"),
    [
        ("vllm", "Authorization", "Bearer sk-1"),
        ("anthropic", "X-Api-Key", "sk-1"),
        ("gemini", "x-goog-api-key", "sk-1"),
    ],
)
def test_the_key_is_sent_as_each_server_wants_it(
    ask, mock_provider, monkeypatch, kind, header, value
):
    monkeypatch.setenv("ULLAGE_KEY_TEST", "sk-1\n")
    provider = mock_provider({})
    ask(kind, provider.url, "m", "ULLAGE_KEY_TEST")
    assert provider.seen[0].headers[header] == value
