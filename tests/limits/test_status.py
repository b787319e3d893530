"""A provider's status is the server's own, is checked on a schedule, and alerts once an outage."""

from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.utils import timezone

from sessions_app.alerts.sweep import take_steps
from sessions_app.limits import status, survey
from sessions_app.management.providers import list_providers
from sessions_app.models import Alert, AlertRules, LimitEntry, Provider, ProviderStatus
from tests.support import event, eventually
from tests.support.ledger import working
from tests.support.probing import check_providers, probe_entries
from tests.support.provider import vllm_models
from ullage.probes import Answer, Figure, Probe, ProbeError, registry
from ullage.probes.runner import Outcome

LITELLM = {"data": [{"model_name": "a", "model_info": {"max_input_tokens": 9000}}]}
CLAUDE = {"id": "a", "type": "model", "max_input_tokens": 9000}


def error_of(api):
    return api.get("/limits")["providers"][0]["error"]


def up(browser):
    lines = browser.get("/metrics").content.decode().splitlines()
    return [float(line.split()[-1]) for line in lines if line.startswith("ullage_provider_up")]


def alerts():
    with working() as work:
        take_steps(work)
    return Alert.objects.filter(kind="provider").count()


def next_check():
    found = ProviderStatus.objects.get()
    return (found.due_at - found.checked_at).total_seconds()


@pytest.mark.parametrize("in_use", [False, True])
def test_the_server_sees_a_stop_and_a_recovery_by_itself(server, api, mock_provider, in_use):
    mock = mock_provider({"/model/info": LITELLM})
    Provider.objects.create(name="proxy", kind="litellm", url=mock.url)
    if in_use:
        api.send(event("open", provider="proxy", model="a"))
        api.settled()
    for reply, error in (((502, ""), "GET /model/info gave 502"), (LITELLM, None)):
        mock.routes["/model/info"] = reply
        ProviderStatus.objects.update(due_at=timezone.now())
        eventually(lambda error=error: error_of(api) == error)
    assert len(mock.seen) == 2 + in_use


def test_checks_are_gentle_and_back_off(register):
    mock, waits = register(a=1), []
    assert status.due(timezone.now()) == []
    assert status.due(timezone.now() + status.SELF_HOSTED_INTERVAL) == [mock.row]
    for reply in (vllm_models(), *[(503, "")] * 5, vllm_models()):
        mock.routes["/v1/models"] = reply
        check_providers()
        waits.append(next_check())
    assert (waits, len(mock.seen)) == ([30, 5, 10, 20, 30, 30, 30], 7)


def test_a_hosted_api_is_checked_less_often(admin):
    provider = Provider.objects.create(name="groq", url="https://api.groq.com/openai/v1")
    status.record_check(provider, Outcome(True, "", "", 1), timezone.now())
    assert next_check() == 300


def test_a_check_of_ollama_is_one_request_however_many_models_it_has(tiny):
    check_providers()
    tiny.seen.clear()
    check_providers()
    assert [seen.path for seen in tiny.seen] == ["/api/ps"]


def test_a_check_is_claimed_once_even_for_a_provider_stored_with_no_status(register):
    provider, now = register().row, timezone.now()
    ProviderStatus.objects.all().delete()
    assert status.due(now) == [provider]
    claims = [status.claim(provider, at) for at in (now, now, now + status.LEASE)]
    assert claims == [True, False, True]


def test_a_failure_that_is_out_of_date_is_ignored(register):
    provider, now = register().row, timezone.now()
    status.record_probe(provider, Outcome(Answer(), "", "vllm", 1), now)
    status.record_check(provider, Outcome(None, "slow", "", 5000), now + timedelta(seconds=1))
    assert ProviderStatus.objects.get().error == ""
    edited = Provider.objects.get()
    edited.url = "http://127.0.0.1:1"
    edited.save()
    status.record_check(provider, Outcome(None, "old", "", 1), now + timedelta(seconds=9))
    assert ProviderStatus.objects.get().checked_at is None


def test_the_status_has_an_age_and_an_old_one_is_not_given_as_current(
    register, api, browser, text_of
):
    mock = register(a=1)
    assert "not probed yet" in text_of("/providers/")
    check_providers()
    for page in ("/providers/", f"/providers/{mock.row.pk}/"):
        assert "answering checked " in text_of(page)
    assert api.get("/limits")["providers"][0]["checked_at"]
    assert (up(browser), "was answering" in text_of("/providers/")) == ([1], False)
    ProviderStatus.objects.update(checked_at=timezone.now() - timedelta(hours=2, minutes=1))
    assert (up(browser), "was answering" in text_of("/providers/")) == ([], True)
    assert "2 hours ago" in " ".join(CliRunner().invoke(list_providers).output.split())


@pytest.mark.parametrize(
    ("kind", "routes", "model"),
    [
        ("vllm", {"/v1/models": vllm_models(a=1)}, "typo"),
        ("litellm", {"/model/info": LITELLM}, "typo"),
        ("ollama", {"/api/ps": {"models": []}}, "typo"),
        ("ollama", {"/api/ps": {"models": []}, "/api/show": (400, "")}, "no such/name!"),
        ("ollama", {"/api/ps": {"models": []}, "/api/show": (500, "")}, "corrupt"),
        ("anthropic", {"/v1/models": {"data": [CLAUDE], "has_more": False}}, "typo"),
        ("anthropic", {"/v1/models": {"data": [CLAUDE], "has_more": False}}, "../a"),
    ],
)
def test_one_bad_model_leaves_the_server_answering(
    api, browser, mock_provider, kind, routes, model
):
    Provider.objects.create(name="box", kind=kind, url=mock_provider(routes).url)
    api.send(event("open", provider="box", model=model))
    check_providers()
    for _ in range(3):
        probe_entries()
    assert api.get("/limits")["items"][0]["error"]
    assert (error_of(api), up(browser), alerts()) == (None, [1], 0)


def test_a_404_for_a_model_does_not_vouch_for_a_wrong_url(api, mock_provider):
    Provider.objects.create(name="box", kind="anthropic", url=mock_provider({}).url)
    api.send(event("open", provider="box", model="a"))
    check_providers()
    probe_entries()
    assert "404" in error_of(api)


def test_a_failed_probe_hastens_the_check_and_a_recovery_hastens_the_probe(api, register, browser):
    mock = register(a=1)
    api.send(event("open", provider="local", model="a"))
    probe_entries()
    assert next_check() == 30
    mock.routes["/v1/models"] = (503, "")
    probe_entries()
    assert next_check() == 5
    check_providers()
    assert up(browser) == [0]
    mock.routes["/v1/models"] = vllm_models(a=1)
    LimitEntry.objects.update(due_at=timezone.now() + timedelta(minutes=1))
    check_providers()
    assert LimitEntry.objects.get().due_at <= timezone.now()


def test_a_plugin_that_cannot_list_is_judged_by_a_model_that_it_knows(api, monkeypatch):
    windows = {"a": 1000}

    class Acme(Probe):
        async def limit(self, server, model):
            if model not in windows:
                raise ProbeError("no answer")
            return Answer(Figure(windows[model], "window"))

    monkeypatch.setitem(registry._loaded, "acme", Acme)
    provider = Provider.objects.create(name="box", kind="acme", url="http://127.0.0.1:1")
    survey.probe_all(provider)
    seen = []
    for model in ("typo", "a"):
        api.send(event("open", model, provider="box", model=model))
        probe_entries()
        check_providers()
        seen.append((error_of(api), bool(ProviderStatus.objects.get().checked_at)))
    assert seen == [(None, False), (None, True)]
    windows.clear()
    check_providers()
    assert error_of(api) == "no answer"


def test_an_outage_alerts_once_whatever_its_errors_and_whoever_uses_the_server(api, register):
    mock, well, counts = register(a=1), vllm_models(a=1), []
    api.send(event("open", provider="local", model="a"))

    def check(*replies):
        for reply in replies:
            mock.routes["/v1/models"] = reply
            check_providers()
            counts.append(alerts())

    check((502, ""), well, (502, ""), (502, ""), (503, ""), (503, ""))
    api.send(event("close"))
    check(well, (502, ""), (502, ""))
    assert counts == [0, 0, 0, 1, 1, 1, 1, 1, 2]


def test_neither_an_edit_nor_the_rule_being_off_confuses_two_outages(register):
    mock = register()

    def fail():
        mock.routes["/v1/models"] = (502, "")
        check_providers()
        check_providers()
        return alerts()

    assert fail() == 1
    mock.row.clear_cache()
    mock.row.kind = "sglang"
    mock.row.save()
    assert (alerts(), fail()) == (1, 1)
    AlertRules.objects.create(pk=1, provider=False)
    mock.routes["/v1/models"] = vllm_models()
    check_providers()
    assert fail() == 1
    AlertRules.objects.update(provider=True)
    assert alerts() == 2
