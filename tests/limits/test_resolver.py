import json
from datetime import timedelta

from django.utils import timezone

from sessions_app.jobs import probing
from sessions_app.limits import cache
from sessions_app.models import LimitEntry, Override, Provider
from tests.support import event, eventually, reading
from tests.support.provider import vllm_models


def opened(session="s", provider="local", model="a", **fields):
    return event("open", session, provider=provider, model=model, **fields)


def expire_cache():
    LimitEntry.objects.update(due_at=timezone.now())


def test_the_meter_appears_at_once_and_is_corrected_when_the_probe_answers(server, api, register):
    provider = register(a=258_400).hold()
    api.send(opened(provider="LOCAL", agent="goose"), reading(100, 128_000))
    assert api.limit() == (128_000, "agent")
    assert api.session()["limit"]["pending"]
    api.send(reading(200, 128_000))
    provider.release()
    session = api.settled()
    assert session["limit"]["candidates"] == {"served": 258_400, "agent": 128_000}
    assert (session["used"], session["limit"]["disputed"]) == (200, True)
    assert api.corrections() == [("applied", 258_400, None)]


def test_back_on_the_first_model_the_old_answer_is_dropped_and_the_new_applied(
    server, api, register
):
    provider = register(a=1000, b=2000).hold()
    api.send(opened(), event("configure", model="b"), event("configure", model="a"))
    provider.wait_until_asked(2)
    provider.release()
    eventually(lambda: len(api.corrections()) == 3)
    assert sorted(api.corrections()) == [
        ("applied", 1000, None),
        ("dropped", 1000, "model_changed"),
        ("dropped", 2000, "model_changed"),
    ]
    assert len(provider.seen) == 2


def test_a_dropped_answer_is_still_cached(server, api, register):
    provider = register(a=1000).hold()
    api.send(opened(), event("close"))
    provider.release()
    assert eventually(api.corrections) == [("dropped", 1000, "closed")]
    api.send(opened("next"))
    assert (api.limit("next"), api.limit()) == ((1000, "served"), (None, "unknown"))
    assert (len(provider.seen), LimitEntry.objects.get().hits) == (1, 1)


def test_a_thousand_sessions_cause_one_probe_and_wait_for_none(server, api, register):
    provider = register(a=4096).hold()
    with api.socket() as socket:
        for n in range(1000):
            socket.send(json.dumps({"seq": n, "events": [opened(f"s{n}")]}))
        assert [json.loads(socket.recv(15)) for _ in range(1000)] == [
            {"ack": n} for n in range(1000)
        ]
    assert LimitEntry.objects.get().probed_at is None
    provider.release()
    api.settled("s999")
    sessions = api.get("/sessions", limit=1000)["items"]
    assert [session["limit"]["tokens"] for session in sessions] == [4096] * 1000
    assert len(provider.seen) == 1


def test_a_hung_provider_does_not_delay_another(server, api, register):
    hung = register("hung").hold()
    register(a=1000)
    api.send(*(opened(f"h{n}", "hung", f"m{n}") for n in range(30)))
    hung.wait_until_asked(probing.MAX_PROBES_AT_ONCE)
    api.send(opened())
    assert api.settled()["limit"]["tokens"] == 1000
    assert not hung.row.entries.exclude(probed_at=None).exists()
    assert len(hung.seen) == probing.MAX_PROBES_AT_ONCE


def test_a_failure_keeps_the_last_good_value_and_backs_off(server, api, register):
    provider = register(a=1000)
    api.send(opened())
    assert api.settled()["limit"]["served_last_seen"] is None
    provider.routes["/v1/models"] = (500, "oops")
    expire_cache()
    eventually(lambda: api.session()["limit"]["served_last_seen"])
    assert api.limit() == (1000, "served")
    entry = eventually(LimitEntry.objects.filter(failures=2, claimed_at=None).first)
    assert entry.due_at - entry.probed_at == 2 * cache.FIRST_BACKOFF
    assert entry.error == "GET /v1/models gave 500"

    provider.routes["/v1/models"] = vllm_models(a=3000)
    expire_cache()
    eventually(lambda: api.limit() == (3000, "served"))
    assert api.session()["limit"]["served_last_seen"] is None


def test_editing_a_provider_voids_its_probe_in_flight(server, api, register, mock_provider):
    old = register(a=1111).hold()
    api.send(opened())
    old.wait_until_asked()
    new = mock_provider({"/v1/models": vllm_models(a=2222)}).hold()
    old.row.url = new.url
    old.row.save()
    old.release()
    new.wait_until_asked()
    assert api.limit() == (None, "unknown")
    new.release()
    assert api.settled()["limit"]["tokens"] == 2222
    assert api.corrections() == [("applied", 2222, None)]


def test_a_provider_registered_later_reaches_open_sessions(server, api, mock_provider):
    api.send(opened(provider="Box", model="box/a", model_id="a"))
    url = mock_provider({"/v1/models": vllm_models(a=1000)}).url
    assert (
        server.run("provider", "add", "gpu", "--url", f"{url}/v1/", "--alias", "box").returncode
        == 0
    )
    eventually(lambda: api.limit() == (1000, "served"))
    assert Provider.objects.get().detected_kind == "vllm"
    assert server.run("provider", "remove", "gpu").returncode == 0
    eventually(lambda: api.limit() == (None, "unknown"))


def test_an_admins_override_reaches_open_meters(server, api, register, admin):
    provider = register(a=1000)
    api.send(opened())
    api.settled()
    override = Override.objects.create(provider=provider.row, model="a", tokens=500, reason="test")
    eventually(lambda: api.limit() == (500, "override"))
    override.withdraw(by=admin)
    eventually(lambda: api.limit() == (1000, "served"))


def test_auto_follows_a_change_of_server_and_overrides_follow_spellings(server, api, mock_provider):
    loaded = {"models": [{"name": "tiny:latest", "context_length": 4096}]}
    mock = mock_provider({"/api/version": {"version": "1"}, "/api/ps": loaded})
    provider = Provider.objects.create(name="local", url=mock.url)
    override = Override.objects.create(provider=provider, model="Tiny:latest", tokens=9, reason="r")
    api.send(opened(model="tiny"))
    assert api.settled()["limit"]["candidates"] == {"override": 9, "served": 4096}
    assert [row["model"] for row in api.get("/limits")["items"]] == ["tiny"]
    override.delete()
    mock.routes = {"/v1/models": vllm_models(tiny=32_768)}
    expire_cache()
    eventually(lambda: api.limit() == (32_768, "served"))


def test_a_probe_lost_with_its_server_is_made_again(own_server, api, register):
    provider = register(a=1000).hold()
    api.send(opened())
    provider.wait_until_asked()
    own_server.stop(kill=True)
    LimitEntry.objects.update(claimed_at=timezone.now() - cache.LEASE)
    provider.release()
    own_server.start()
    assert api.settled()["limit"]["tokens"] == 1000


def test_a_size_is_remembered_for_one_agent_and_one_user(api, api_for, member):
    api.send(opened(agent="goose"), reading(1, 64_000))
    api.send(opened("same", agent="goose"), opened("other-agent", agent="codex"))
    api_for(member).send(opened("other-user", agent="goose"))
    assert api.limit("same") == (64_000, "remembered")
    assert api.limit("other-agent") == api.limit("other-user") == (None, "unknown")


def test_the_catalog_serves_hosted_models_and_the_default_the_rest(
    unstarted_server, api_for, admin, register
):
    unstarted_server.env["ULLAGE_DEFAULT_LIMIT"] = "32000"
    unstarted_server.start()
    register("box")
    api = api_for(admin)
    api.send(opened("hosted", "openai", "gpt-5"), opened("own", "box", "gpt-5"))
    api.send(
        opened("alias", None, "haiku"), reading(1, None, "alias", resolved_model="claude-haiku-4-5")
    )
    assert api.limit("hosted") == (272_000, "catalog")
    assert api.limit("own") == (32_000, "assumed")
    assert api.limit("alias") == (200_000, "catalog")


def test_an_old_session_starts_no_probe(server, api, register):
    provider = register(a=1000, b=2000)
    api.send(opened(at=(timezone.now() - timedelta(days=3)).isoformat()), opened("new", model="b"))
    api.settled("new")
    assert (api.limit(), len(provider.seen)) == ((None, "unknown"), 1)


def test_senders_cannot_grow_the_cache_or_the_probe_rate_without_bound(server, api, register):
    provider = register()
    api.send(*(opened(f"s{n}", model=f"m{n}") for n in range(300)))
    assert LimitEntry.objects.count() == cache.MAX_ENTRIES_FOR_ONE_PROVIDER
    probed = LimitEntry.objects.exclude(probed_at=None)
    eventually(lambda: probed.count() == probing.MAX_PROBES_A_MINUTE, 40)
    register("other", a=1)
    api.send(opened(provider="other"))
    api.settled()
    assert len(provider.seen) == probing.MAX_PROBES_A_MINUTE
