"""Editing a provider loses only what the edit makes untrue."""

import pytest

from sessions_app.limits import survey
from sessions_app.models import LimitEntry, Provider, ProviderStatus, Repricing, Survey
from tests.support import event, eventually
from tests.support.probing import probe_entries, resolve_sessions


@pytest.fixture
def used(tiny, api):
    survey.probe_all(tiny.row)
    api.send(event("open", provider="Box", model="tiny"))
    probe_entries()
    return tiny


def what_is_known():
    provider = Provider.objects.get()
    return (
        provider.revision,
        provider.detected_kind,
        list(LimitEntry.objects.values_list("pk", "served")),
        list(Survey.objects.values_list("answers", flat=True)),
        ProviderStatus.objects.get().answered_at,
    )


def form(mock, **changes):
    return {"name": "box", "url": mock.url, "kind": "auto", "aliases": "", **changes}


@pytest.mark.parametrize(
    "route", ["/providers/{}/edit/", "/admin/sessions_app/provider/{}/change/"]
)
@pytest.mark.parametrize("changes", [{}, {"name": "gpu"}, {"aliases": "x, y"}, {"url": "{}/v1/"}])
def test_an_edit_that_cannot_change_answers_keeps_them(used, api, browser, route, changes):
    before = what_is_known()
    used.routes = dict.fromkeys(used.routes, (503, ""))
    changes = {name: value.format(used.url) for name, value in changes.items()}
    assert browser.post(route.format(used.row.pk), form(used, **changes)).status_code == 302
    resolve_sessions()
    assert what_is_known() == before
    assert (api.limit(), len(api.corrections())) == ((4096, "served"), 1)


def test_saving_unchanged_does_not_start_repricing(used):
    Repricing.objects.create(fingerprint="settled", next_request=0, next_session=0, total=0)
    used.row.save()
    assert Repricing.objects.get().fingerprint == "settled"


@pytest.mark.parametrize(
    ("field", "value", "kind"),
    [
        ("url", "http://127.0.0.1:1", ""),
        ("kind", "vllm", ""),
        ("key_env", "ULLAGE_KEY_A", "ollama"),
    ],
)
def test_an_edit_that_can_change_answers_clears_them(used, field, value, kind):
    setattr(used.row, field, value)
    used.row.save()
    assert what_is_known() == (2, kind, [], [], None)


def test_alias_of_and_clearing_the_cache_keep_the_list_of_models(used, api, text_of):
    _, kind, entries, models, answered = before = what_is_known()
    assert entries
    assert list(models[0]) == ["tiny:latest"]
    assert "another name" in text_of(f"/providers/{used.row.pk}/alias/?name=gpu", {})
    assert what_is_known() == before
    assert "Cleared" in text_of(f"/providers/{used.row.pk}/clear/", {})
    assert what_is_known() == (2, kind, [], models, answered)
    assert [row["model"] for row in api.get("/limits")["items"]] == ["tiny:latest"]


def test_a_rename_keeps_the_name_that_sessions_use_and_says_so(used, text_of):
    edit = f"/providers/{used.row.pk}/edit/"
    assert "“box”, so that name stays as an alias" in text_of(edit, form(used, name="gpu"))
    assert "stays as an alias" not in text_of(edit, form(used, name="rig", aliases="box"))
    assert Provider.objects.get().names == {"rig", "box"}
    assert "no longer hold for 1 open session." in text_of(edit, form(used, name="rig"))


def test_an_alias_reaches_and_leaves_open_sessions(server, api, register):
    provider = register(a=1000).row
    api.send(event("open", provider="gpu", model="a"))
    for aliases, limit in ((["gpu"], (1000, "served")), ([], (None, "unknown"))):
        provider.aliases = aliases
        provider.save()
        eventually(lambda limit=limit: api.limit() == limit)
