import pytest
from django.test import Client

from sessions_app.models import Budget, Session
from tests.support import event, reading
from tests.support.ledger import request


def spend(api, amount, currency, session="s"):
    api.send(reading(1, None, session, cost={"amount": amount, "currency": currency}))


def cap(api, currency):
    caps = {"cost": 5, "currency": currency}
    return api.http.put(f"/sessions/{api.session()['id']}/budget", json=caps)


def stops(api):
    return api.get("/budget", source="laptop", session="s")["stop"]


@pytest.mark.parametrize("stored_earlier", [False, True])
@pytest.mark.parametrize("currency", ["$", "usd", "US$", " Dollars"])
def test_any_spelling_of_dollars_trips(api, currency, stored_earlier):
    spend(api, 1, "USD")
    if stored_earlier:
        Budget.objects.create(session=Session.objects.get(), cost=5, currency=currency)
    else:
        cap(api, currency)
    budget = api.session()["budget"]
    assert (budget["currency"].upper(), budget["warning"], stops(api)) == ("USD", None, False)
    spend(api, 6, "USD")
    assert stops(api)


@pytest.mark.parametrize(("typed", "reported"), [("Credits", "credits"), ("€", "EUR"), ("x", "x")])
def test_a_currency_that_the_agent_comes_to_report_trips(api, typed, reported):
    api.send(event("open"))
    assert "cannot be reached unless the agent reports" in cap(api, typed).json()["warning"]
    spend(api, 1, reported)
    assert cap(api, typed).json()["warning"] is None
    spend(api, 6, reported)
    assert stops(api)


def test_a_currency_that_nobody_reports_is_refused_and_the_old_budget_stays(api, admin):
    spend(api, 1, "USD")
    cap(api, "USD")
    (client := Client()).force_login(admin)
    page = client.post(Session.objects.get().get_absolute_url(), {"cost": 5, "currency": "EUR"})
    reply = cap(api, "EUR")
    assert reply.status_code == 422
    for text in (page.text, reply.text):
        assert "a cap in EUR would never be reached" in text
    assert Budget.objects.get().currency == "USD"
    spend(api, 1, "EUR", "another")
    assert [cap(api, currency).status_code for currency in ("EUR", "credits")] == [200, 200]


@pytest.mark.parametrize(
    ("currency", "usage", "words"),
    [
        ("EUR", reading(1, cost={"amount": 9, "currency": "USD"}), "is counted in USD"),
        ("USD", reading(1, cost={"amount": 9, "currency": "credits"}), "is counted in credits"),
        ("USD", request("r", model="my-own-model"), "none of this usage has a price"),
    ],
)
def test_a_stored_budget_that_cannot_trip_says_so(api, admin, currency, usage, words):
    api.send(usage)
    Budget.objects.create(session=(session := Session.objects.get()), cost=5, currency=currency)
    (client := Client()).force_login(admin)
    assert words in api.session()["budget"]["warning"]
    assert words in client.get(session.get_absolute_url()).text
