"""A sender's evidence is a correction, for its own session alone."""

import random
import socket
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.models import Alert, LimitEntry, Provider
from tests.support import event, eventually, reading
from tests.support.junk import mangled
from tests.support.ledger import request
from tests.support.pages import words_on

OPEN = event("open", provider="local", model="a")


def limit(served=4096, model="a", **fields):
    return event("limit", **{"provider": "local", "model": model, "served": served, **fields})


def ago(seconds):
    return (timezone.now() - timedelta(seconds=seconds)).isoformat()


def test_it_is_applied_and_names_its_machine(api, admin):
    api.send(OPEN, reading(3000, 128_000))
    assert api.session()["limit"]["unverified"]
    assert "This limit is unverified" in words_on(f"/sessions/{api.session()['id']}/", admin)
    assert "unverified" in words_on("/", admin)

    api.send(limit(kind="ollama", field="/api/ps context_length"))
    session = api.session()
    assert (api.limit(), session["used"]) == ((4096, "served"), 3000)
    assert api.corrections() == [("applied", 4096, None)]
    assert (session["limit"]["disputed"], session["limit"]["unverified"]) == (True, False)
    assert "Set OLLAMA_CONTEXT_LENGTH" in session["limit"]["explanation"]
    assert "Probed on laptop/api/ps" in words_on(f"/sessions/{session['id']}/", admin)


@pytest.mark.parametrize(
    "evidence", [limit(), event("overflow", provider="local", model="a", limit=4096)]
)
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ([event("configure", model="b")], "model_changed"),
        ([event("configure", provider="other")], "provider_changed"),
        ([event("configure", model="b"), event("configure", model="a")], "model_changed"),
        ([event("close")], "closed"),
        ([event("close"), OPEN], "closed"),
    ],
)
def test_a_late_one_is_dropped_and_listed(api, evidence, changes, reason):
    api.send(OPEN, reading(10), *changes, evidence | {"asked_at": ago(5)})
    assert (api.limit()[0], api.session()["used"]) == (None, 10)
    assert api.corrections() == [("dropped", 4096, reason)]
    assert api.session()["overflow"] is None


def test_a_sender_whose_clock_is_ahead_is_judged_by_the_age_of_its_question(api):
    api.send(OPEN, event("configure", model="b"), event("configure", model="a"))
    api.send(limit(at=ago(-600), asked_at=ago(-595)), limit(2048, at=ago(-600), asked_at=ago(-601)))
    assert api.corrections() == [("dropped", 4096, "model_changed"), ("applied", 2048, None)]


@pytest.mark.parametrize(("model", "tokens"), [("a", 4096), ("A:latest", 4096), ("b", None)])
def test_one_that_comes_before_the_names_holds_if_they_agree(api, model, tokens):
    api.send(limit(), OPEN | {"model": model})
    assert api.limit()[0] == tokens


def test_a_switch_discards_it_and_a_repeat_stores_nothing(api):
    api.send(OPEN, limit(probed_at=(probed := ago(3))), limit(probed_at=probed))
    assert [one["type"] for one in api.items("events")] == ["open", "limit"]
    api.send(event("configure", model="b"), limit(probed_at=probed))
    assert (api.limit()[0], api.corrections()) == (None, [("applied", 4096, None)])


def test_an_unloaded_model_keeps_its_last_window_and_a_failure_changes_nothing(api):
    api.send(OPEN, reading(10, 128_000), limit(None, advertised=16_384))
    assert (api.limit(), api.session()["limit"]["unverified"]) == ((16_384, "advertised"), True)
    api.send(limit(), limit(None, advertised=16_384), limit(None))
    assert api.limit() == (4096, "served")
    assert api.session()["limit"]["served_last_seen"]


def test_it_beats_the_servers_probe_there_and_nowhere_else(
    server, api, api_for, member, admin, register
):
    mock, other = register(a=16_384), api_for(member)
    api.send(OPEN, reading(10, 128_000), OPEN | {"session": "t"})
    other.send(OPEN)
    assert api.settled("t")["limit"]["evidence"]["machine"] == socket.gethostname()
    assert (
        "though this session reports from laptop" in api.session("t")["limit"]["evidence"]["text"]
    )

    other.send(limit())
    mock.routes["/v1/models"]["data"][0]["max_model_len"] = 32_768
    mock.row.clear_cache()
    eventually(lambda: api.limit("t") == (32_768, "served"))
    assert other.limit() == (4096, "served")
    assert [entry.served for entry in LimitEntry.objects.all()] == [32_768]

    (row,) = api.get("/limits")["in_use"]
    assert (row["server_probe"], row["agent_claims"], row["sessions"]) == (32_768, [128_000], 3)
    assert [(p["source"], p["served"]) for p in row["sender_probes"]] == [("laptop", 4096)]
    assert "32,768 4,096on laptop" in words_on("/providers/", admin)


def test_a_provider_can_be_limited_to_some_sources(server, api, register):
    mock = register(a=16_384)
    api.send(OPEN, reading(10, 128_000))
    api.send(OPEN | {"session": "t"}, source="GPU-box")
    assert api.settled()["limit"]["origin"] == "served"

    mock.row.sources = ["gpu-box"]
    mock.row.save()
    eventually(lambda: api.limit() == (128_000, "agent"))
    assert (api.session()["limit"]["unverified"], api.limit("t")) == (True, (16_384, "served"))
    server.run("provider", "add", "lab", "--url", mock.url, "--source", "lab-1").check_returncode()
    assert Provider.objects.get(name="lab").sources == ["lab-1"]


def test_the_providers_page_lists_hosted_and_unregistered_models(api, admin):
    api.send(event("open", "h", provider="openai", model="gpt-5"), reading(5, 258_400, "h"))
    api.send(
        OPEN, event("open", "r", provider="gateway", model="b"), event("overflow", "r", limit=2048)
    )
    words = words_on("/providers/", admin)
    for row in (
        "a local unverified",
        "gpt-5 openai – – – 258,400 272,000 1",
        "2,048refused on laptop",
    ):
        assert row in words


def test_a_refusal_sets_the_limit_alerts_once_and_yields_to_a_larger_prompt(api, admin):
    refusal = event("overflow", limit=2048, prompt=3001)
    api.send(OPEN, reading(1500, 128_000), refusal, refusal, reading(128_000, 128_000))
    assert (api.limit(), api.session()["overflow"]) == ((2048, "served"), "refused: 3,001 sent")
    assert [(o["limit"], o["prompt"], o["truncated"]) for o in api.items("overflows")] == [
        (2048, 3001, False)
    ] * 2
    assert "Refused: 3,001 sent, at" in words_on(f"/sessions/{api.session()['id']}/", admin)

    api.send(request("small", 900))
    assert (api.limit(), api.session()["overflow"]) == ((2048, "served"), None)
    assert Alert.objects.filter(kind="overflow").count() == 1
    api.send(refusal, request("large", 5000))
    assert (api.limit(), Alert.objects.filter(kind="overflow").count()) == ((128_000, "agent"), 2)


def test_a_gateways_declared_figure_does_not_undo_a_refusal(api):
    api.send(OPEN, event("overflow", limit=2048), limit(None, advertised=128_000, unloaded=False))
    assert api.limit() == (2048, "served")


def test_two_senders_of_one_refusal_make_one_mark(api):
    told = event("overflow", at=ago(1))
    api.send(
        OPEN, told | {"relayed": True, "limit": 2048, "prompt": 3001}, told | {"secondhand": True}
    )
    assert [(o["limit"], o["prompt"]) for o in api.items("overflows")] == [(2048, 3001)]


def test_junk_is_refused_or_taken_and_never_breaks_a_page(api, admin):
    luck, times = random.Random(17), {"at": ago(1), "asked_at": ago(2), "kind": "ollama"}
    cut = event("overflow", limit=4096, prompt=9000, read=3000, truncated=True, **times)
    probed = limit(advertised=8192, unloaded=False, probed_at=ago(1), host="h", field="f", **times)
    for _ in range(30):
        api.post(
            OPEN, reading(4000), *(mangled(one, luck, 2) for one in (cut, probed, cut, probed))
        )
        assert "Fill over time" in words_on(f"/sessions/{api.session()['id']}/", admin)
