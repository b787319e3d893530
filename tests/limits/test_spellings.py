"""A model has one identity under all the names that its server takes for it."""

from decimal import Decimal

import pytest

from sessions_app.limits import survey
from sessions_app.models import LimitEntry, Override, Price, Provider
from tests.support import event
from tests.support.ledger import request
from tests.support.probing import probe_entries, resolve_sessions

SPELLINGS = ["tiny", "tiny:latest", "Tiny", "registry.ollama.ai/library/tiny:latest"]


def open_all(api):
    api.send(*(event("open", name, provider="box", model=name) for name in SPELLINGS))


def go_down(mock):
    mock.routes = dict.fromkeys([*mock.routes, "/v1/models"], (503, ""))


def test_spellings_share_one_answer_row_and_history_while_the_server_is_down(tiny, api, text_of):
    api.send(event("open", provider="box", model="tiny"))
    probe_entries()
    go_down(tiny)
    probe_entries()
    open_all(api)
    assert {api.limit(name) for name in SPELLINGS} == {(4096, "served")}
    assert [(r["model"], r["sessions"]) for r in api.get("/limits")["items"]] == [("tiny", 5)]
    page = f"/providers/{tiny.row.pk}/model/?name="
    text_of(page + "tiny:latest", {"tokens": 3000, "reason": "Short of memory"})
    for name in SPELLINGS:
        text = text_of(page + name)
        assert "In force3,000 override" in text
        assert "Short of memory" in text
        assert "served4,096/api/ps" in text


def test_history_has_no_second_row_for_another_spelling(tiny, api):
    for name in SPELLINGS:
        api.send(event("open", name, provider="box", model=name))
        probe_entries()
        tiny.row.clear_cache()
    assert list(tiny.row.changes.values_list("tokens", flat=True)) == [4096]


def test_entries_from_before_the_kind_was_known_become_one(tiny, api):
    open_all(api)
    probe_entries()
    resolve_sessions()
    assert LimitEntry.objects.filter(sessions__isnull=False).distinct().count() == 1
    (row,) = api.get("/limits")["items"]
    assert (row["sessions"], row["corrections_applied"]) == (4, 4)


@pytest.mark.parametrize("ever_answered", [True, False])
def test_overrides_and_prices_hold_for_every_spelling_while_down(tiny, api, ever_answered):
    if ever_answered:
        survey.probe_all(tiny.row)
    go_down(tiny)
    tiny.row.save()
    tiny.row.clear_cache()
    Override.objects.create(provider=tiny.row, model="tiny:latest", tokens=900, reason="r")
    Price.objects.create(model="tiny:latest", input=1_000, output=0)
    open_all(api)
    api.send(*(request(name, 1000, name, model=name) for name in SPELLINGS))
    assert {api.limit(name) for name in SPELLINGS} == {(900, "override")}
    assert {Decimal(api.session(name)["cost"]["estimated"]) for name in SPELLINGS} == {1}


def test_a_price_holds_for_every_spelling_of_an_unregistered_server(api):
    Price.objects.create(model="tiny", input=1_000, output=0)
    api.send(request("r", 1000, provider="local", model="tiny:latest"))
    assert api.session()["cost"]["estimated"] == "1"


def test_a_model_has_one_override_and_withdrawing_it_leaves_none(tiny, admin):
    for name, tokens in (("tiny", 1), ("tiny:8b", 2), ("tiny:latest", 3)):
        Override.objects.create(provider=tiny.row, model=name, tokens=tokens, reason="r")
    assert (Override.objects.count(), tiny.row.override_for("tiny").tokens) == (2, 3)
    Override.objects.bulk_create([Override(provider=tiny.row, model="Tiny", tokens=4)])
    newest = tiny.row.override_for("tiny")
    assert newest.tokens == 4
    newest.withdraw(by=admin)
    assert [override.model for override in Override.objects.all()] == ["tiny:8b"]


def test_a_server_that_tells_such_names_apart_keeps_them_apart(api, register):
    windows = {"a": 1000, "A": 2000, "a:latest": 3000}
    register(**windows)
    api.send(*(event("open", name, provider="local", model=name) for name in windows))
    probe_entries()
    assert {name: api.limit(name)[0] for name in windows} == windows
    assert Provider.objects.get().canonical("a:latest") == "a:latest"


def test_gemini_and_ollamas_openai_route_take_both_spellings(ask, mock_provider):
    assert Provider(kind="gemini").cache_key("models/Gemini-X") == "gemini-x"
    listed = {"data": [{"id": "tiny:latest", "owned_by": "library"}]}
    assert ask("openai-compatible", mock_provider({"/v1/models": listed}).url, "tiny").error == ""
