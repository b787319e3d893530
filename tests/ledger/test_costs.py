from datetime import UTC, date, datetime
from decimal import Decimal

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from sessions_app.core.ledger import Counts, dollars
from sessions_app.ledger.pricing import listed_rates
from sessions_app.models import Price, Provider
from tests.support import event, reading
from tests.support.ledger import request


def cost(amount, session="s", currency="USD", **fields):
    return reading(1, None, session, cost={"amount": amount, "currency": currency}, **fields)


@pytest.mark.parametrize("tokens", [13_000, 300_001])
def test_our_arithmetic_equals_the_librarys_for_every_priced_model(tokens):
    counts = Counts(1, tokens, 777, cache_read=5003, cache_write=501, reasoning=71)
    usage = genai_prices.Usage(
        input_tokens=tokens,
        output_tokens=777,
        cache_read_tokens=5003,
        cache_write_tokens=501,
        output_reasoning_tokens=71,
    )
    now, compared = datetime(2026, 12, 1, tzinfo=UTC), 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            if rates := listed_rates(prices := model.get_prices(now)):
                theirs = prices.calc_price(usage)["total_price"]
                # Some resellers' listed rates carry float noise, such as 0.18000000000000002.
                exact = provider.id in ("anthropic", "openai", "google")
                noise = 0 if exact else dollars(counts.tokens) / 2
                assert abs(dollars(rates.cost(counts)) - theirs) <= noise, (provider.id, model.id)
                compared += 1
    assert compared > 2000


def test_a_request_is_priced_as_of_its_time(ledger):
    for name, at in (("then", "2025-09-01T00:00:00Z"), ("now", "2026-12-24T00:00:00Z")):
        ledger.send(request(name, 300_000, name, output=0, model="gemini-2.5-pro", at=at))
    assert ledger.session("then").totals.estimated == Decimal("0.75")
    assert ledger.session("now").totals.estimated == Decimal("0.225")


def test_a_model_with_no_price_is_named_and_is_not_free(ledger):
    Provider.objects.create(name="box", kind="vllm", url="http://127.0.0.1:1")
    ledger.send(event("open", provider="box"), request("a", model="gpt-5"), request("b", model="x"))
    totals = ledger.session().totals
    assert (totals.estimated, totals.unpriced) == (None, {"gpt-5": 1, "x": 1})
    assert ledger.report().total.unpriced_models == {"gpt-5", "x"}


def test_a_request_that_comes_before_its_open_gets_the_sessions_model(ledger):
    ledger.send(request("a", 1_000_000, output=0)).send(event("open", model="gpt-4o"))
    assert ledger.session().totals.estimated == Decimal("2.5")
    assert ledger.total().requests == 1


def test_a_provider_named_late_still_makes_its_requests_unpriced(ledger):
    Provider.objects.create(name="box", kind="vllm", url="http://127.0.0.1:1")
    ledger.send(request("a", model="gpt-5")).send(event("open", provider="box"))
    assert (ledger.total().requests, ledger.session().totals.estimated) == (1, None)


def test_an_admins_price_holds_for_its_provider_from_its_day(ledger):
    Price.objects.create(model="mine", input=1, output=0)
    Price.objects.create(model="Mine", input=2, output=0, since=date(2026, 6, 1))
    Price.objects.create(model="mine", provider="BOX", input=40, output=0)
    ledger.send(event("open", "boxed", provider="box"), request("c", 10**6, "boxed", model="mine"))
    for key, at in (("a", "2026-05-31T23:59:59Z"), ("b", "2026-06-01T00:00:00Z")):
        ledger.send(request(key, 10**6, model="mine", at=at))
    assert (ledger.session().totals.estimated, ledger.session("boxed").totals.estimated) == (3, 40)


def test_reports_take_one_cost_for_each_family_and_keep_currencies_apart(ledger):
    ledger.send(cost(5, "a"), event("open", "a1", parent="a"), cost(2, "a1"))
    ledger.send(cost(70, "b"), event("open", "b1", parent="b"))
    ledger.send(request("r", 1_000_000, "b1", output=0, model="gpt-4o"))
    ledger.send(cost(900, "c", "credits"), event("open", "d1", parent="d"), cost(0.25, "d1"))
    assert ledger.report().total.costs == {"USD": Decimal("75.25"), "credits": 900}
    assert ledger.total().requests == 1


def test_a_period_may_start_and_end_inside_a_day(ledger):
    times = ["01T05", "01T20", "02T12", "03T03", "03T21"]
    ledger.send(*(request(t, 10**n, at=f"2026-03-{t}:00:00Z") for n, t in enumerate(times)))

    def between(since, until):
        period = [datetime.fromisoformat(f"2026-03-{t}:00:00Z") for t in (since, until)]
        return ledger.report(since=period[0], until=period[1]).total.counts.input

    assert (between("01T20", "03T21"), between("01T04", "01T06")) == (1110, 1)
    assert (between("01T06", "02T13"), between("03T00", "02T00")) == (110, 0)


def test_a_reported_cost_falls_on_the_day_of_each_rise(ledger):
    ledger.send(cost(1, at="2026-03-01T23:00:00Z"), cost(4, at="2026-03-02T00:00:00Z"))
    assert [(day, line.costs["USD"]) for day, line in ledger.report().lines] == [
        ("2026-03-01", 1),
        ("2026-03-02", 3),
    ]
    assert ledger.report(until=datetime(2026, 3, 2, tzinfo=UTC)).total.costs == {"USD": 1}
