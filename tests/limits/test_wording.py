"""What the pages say of missing limits, unused models and dropped corrections."""

import pytest

from sessions_app.limits import survey
from sessions_app.models import Correction
from tests.support import event, reading
from tests.support.probing import probe_entries
from tests.support.provider import vllm_models


@pytest.fixture
def session_text(api, text_of):
    return lambda: text_of(f"/sessions/{api.session()['id']}/")


def accepted():
    rows = Correction.objects.filter(outcome="dropped").order_by("pk")
    return [(row.tokens, bool(row.accepted_at)) for row in rows]


@pytest.mark.parametrize(
    ("provider", "model", "reply", "advice"),
    [
        ("other", "a", vllm_models(a=1), "An admin can register its provider"),
        ("local", "a", (503, ""), "Probes of “local” are failing"),
        ("local", "typo", vllm_models(a=1), "“local” does not list “typo”"),
        ("local", "a", vllm_models(a=None), "“local” gives none for it"),
        ("local", None, vllm_models(a=1), "has not said which model"),
    ],
)
def test_a_session_with_no_limit_is_told_the_real_cause(
    api, register, session_text, provider, model, reply, advice
):
    register().routes["/v1/models"] = reply
    api.send(event("open", provider=provider, model=model))
    probe_entries()
    text = session_text()
    assert advice in text
    assert ("register its provider" in text) == (provider == "other")


@pytest.mark.parametrize(
    ("count", "in_use", "words"),
    [
        (0, False, "No model is listed"),
        (10, False, "m9 local"),
        (11, False, "11 models of local"),
        (11, True, "10 models of local"),
    ],
)
def test_the_overview_accounts_for_every_listed_model(api, register, text_of, count, in_use, words):
    mock = register(**{f"m{n}": 1000 for n in range(count)})
    assert "No model has been asked about yet" in text_of("/providers/")
    survey.probe_all(mock.row)
    if in_use:
        api.send(event("open", provider="local", model="m0"))
    text = text_of("/providers/")
    assert words in text
    assert "No model has been asked" not in text


def test_a_dropped_answer_names_its_provider_even_once_that_is_removed(api, register, session_text):
    first, _ = register("first", a=1000), register("second", a=1000)
    api.send(event("open", provider="first", model="a"), event("configure", provider="second"))
    probe_entries()
    for _ in range(2):
        text = session_text()
        assert "1,000 served for a on first: the provider had changed" in text
        assert "accepted later" not in text
        type(first.row).objects.filter(name="first").delete()


@pytest.mark.parametrize("returns_first", [True, False])
def test_a_dropped_answer_is_accepted_on_returning_to_its_model(
    api, register, session_text, returns_first
):
    register(a=1000, b=2000)
    api.send(event("open", provider="local", model="a"), event("configure", model="b"))
    if not returns_first:
        probe_entries()
        assert accepted() == [(1000, False)]
    api.send(event("configure", model="a"))
    probe_entries()
    assert accepted() == [(1000, True), *[(2000, False)] * returns_first]
    assert session_text().count("accepted later") == 1


@pytest.mark.parametrize("together", [True, False])
def test_an_agents_size_says_so_when_it_proves_right(api, session_text, together):
    events = [
        event("open", provider="gpu", model="a"),
        reading(1, 64_000),
        event("configure", model="b"),
        reading(2, 64_000),
        reading(3, 64_000),
        event("configure", model="c"),
        reading(4, 64_000),
        reading(5, 32_000),
    ]
    for some in [events] if together else [[one] for one in events]:
        api.send(*some)
    assert accepted() == [(64_000, True), (64_000, False)]
    assert (
        "64,000 from the agent, not taken for b on gpu: the model had changed "
        "This figure was accepted later"
    ) in session_text()
