"""The probed limit is where real llama.cpp and Ollama refuse or cut a prompt."""

import pytest
from django.utils import timezone

from sessions_app.models import Alert, LimitEntry, Provider, ProviderStatus
from tests.support import event, eventually, reading
from tests.support.model_servers import (
    TRAINED_CONTEXT,
)


@pytest.mark.parametrize(
    ("flags", "window"),
    [
        ("-c 2048", 2048),
        ("-c 8192 --parallel 4", 2048),
        ("-c 4096 --parallel 4 --kv-unified", 4096),
        ("-c 8192 --parallel 3", 2816),
        ("-c 3000", 3072),
        ("-c 32768", TRAINED_CONTEXT),
    ],
)
def test_llamacpp_refuses_at_the_probed_limit(ask, llama, flags, window):
    llama.start(*flags.split())
    outcome = ask("auto", llama.url, "tiny")
    assert (outcome.kind, outcome.value.served.tokens) == ("llamacpp", window)
    assert llama.accepts(window - 1)
    assert not llama.accepts(window)


def test_a_llamacpp_router_is_probed_without_loading_its_model(ask, llama):
    llama.start("-c", "1024", router=True)
    assert ask("auto", llama.url, "tiny").value.unloaded
    assert llama.http.get("/v1/models").json()["data"][0]["status"]["value"] == "unloaded"
    assert llama.accepts(1023)
    assert not llama.accepts(1024)
    assert ask("auto", llama.url, "tiny").value.served.tokens == 1024


@pytest.mark.parametrize(
    ("settings", "bound", "window"),
    [
        ({}, TRAINED_CONTEXT, 4096),
        ({"num_ctx": 3000}, 3000, 3000),
        ({"num_ctx": 1_048_576}, TRAINED_CONTEXT, TRAINED_CONTEXT),
        ({"OLLAMA_CONTEXT_LENGTH": "2560", "OLLAMA_NUM_PARALLEL": "4"}, TRAINED_CONTEXT, 2560),
        ({"OLLAMA_CONTEXT_LENGTH": "2560", "num_ctx": 3584}, 3584, 3584),
    ],
)
def test_ollama_cuts_at_the_probed_limit(ask, ollama, settings, bound, window):
    ollama.start(**settings)
    cold = ask("auto", ollama.url).value["tiny:latest"]
    assert (cold.unloaded, cold.advertised.tokens, ollama.loaded()) == (True, bound, False)
    assert ollama.tokens_kept_of(window + 500) == window
    assert ask("ollama", ollama.url, "Tiny").value.served.tokens == window


def test_a_meter_on_an_unloaded_ollama_model_finds_and_keeps_the_served_window(server, api, ollama):
    ollama.start()
    Provider.objects.create(name="ollama", url=ollama.url)
    api.send(event("open", provider="ollama", model="tiny"), reading(0, 128_000))
    api.settled()
    assert api.limit() == (TRAINED_CONTEXT, "advertised")

    api.send(reading(ollama.tokens_kept_of(900), 128_000))
    eventually(lambda: api.limit() == (4096, "served"))
    assert "OLLAMA_CONTEXT_LENGTH" in api.session()["limit"]["explanation"]

    ollama.unload()
    LimitEntry.objects.update(due_at=timezone.now())
    eventually(lambda: api.session()["limit"]["served_last_seen"], 30)
    assert api.limit() == (4096, "served")
    assert api.session()["limit"]["disputed"]


def test_restarting_llamacpp_moves_an_open_meter_by_itself(server, api, llama):
    llama.start("-c", "8192", "--parallel", "4")
    Provider.objects.create(name="local", url=llama.url)
    api.send(event("open", provider="local", model="tiny"), reading(900, 128_000))
    eventually(lambda: api.limit() == (2048, "served"))
    llama.start("-c", "4096")
    eventually(lambda: api.limit() == (4096, "served"), 60)
    assert api.corrections() == [("applied", 2048, None), ("applied", 4096, None)]


@pytest.mark.parametrize("kind", ["llama", "ollama"])
def test_the_status_follows_a_real_server_and_a_restart_alerts_once(server, api, request, kind):
    real = request.getfixturevalue(kind)

    def checked(condition):
        ProviderStatus.objects.update(due_at=timezone.now())
        return condition(api.get("/limits")["providers"][0])

    real.start()
    Provider.objects.create(name="box", url=real.url)
    eventually(lambda: checked(lambda status: status["answered_at"]))
    names = ("tiny", "tiny:latest", "typo", "not a//name")
    api.send(*(event("open", name, provider="box", model=name) for name in names))
    limits = [api.settled(name)["limit"]["tokens"] for name in names]
    assert limits[0] == limits[1] is not None
    assert api.get("/limits")["providers"][0]["error"] is None
    assert kind == "llama" or not real.loaded()

    real.stop()
    api.send(*(event("close", name) for name in names))
    eventually(lambda: checked(lambda status: status["error"] and Alert.objects.exists()))
    real.start()
    eventually(lambda: checked(lambda status: not status["error"]))
    eventually(lambda: not Alert.objects.get().ongoing)
