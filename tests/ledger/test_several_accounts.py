"""Requests, turn usage and reported costs may all describe the same calls."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
from django.contrib.auth.models import User

from sessions_app.core.ledger import Counts
from sessions_app.jobs.repricing import catch_up
from sessions_app.ledger import budgets
from sessions_app.ledger.family import Subagents
from sessions_app.models import Budget, Price
from tests.support import event, reading
from tests.support.ledger import Ledger, request

SONNET = {"provider": "anthropic", "model": "claude-sonnet-4-6"}
UUID = "0a1b2c3d-0000-4000-8000-000000000001"


def at(seconds):
    return (datetime(2026, 12, 1, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def cost(amount, used=1, session="s", **fields):
    return reading(used, None, session, cost={"amount": amount, "currency": "USD"}, **fields)


def state(name, seconds, session="s", **fields):
    return event("state", session, state=name, at=at(seconds), **fields)


def dollars(ledger):
    ledger.total()
    total = ledger.report().total
    return total.costs.get("USD"), total.cost_is_partial


@pytest.mark.parametrize("subagent_at", [5, 50])
def test_a_small_subagent_request_leaves_its_parents_cost_and_budget_spent(ledger, subagent_at):
    ledger.send(state("working", 0), cost(12, 90_000, at=at(10)), state("idle", 11))
    Budget.objects.create(session=ledger.session(), cost=10)
    ledger.send(
        event("open", "sub", parent="s"),
        request("r", 1_000, "sub", output=100, model="claude-haiku-4-5", at=at(subagent_at)),
    )
    assert dollars(ledger) == (12, False)
    assert Subagents([ledger.session()]).cost(ledger.session()) == {"USD": 12}
    assert budgets.reason_to_stop(ledger.session("sub"))


def test_a_request_in_a_later_turn_leaves_an_earlier_turns_usage(ledger):
    ledger.send(state("working", 0), state("idle", 10, usage={"input": 900_000, "output": 0}))
    ledger.send(state("working", 20), request("r", 100, at=at(21)), state("idle", 22))
    assert ledger.total() == Counts(2, 900_100, 1)


def test_turn_usage_adds_only_what_its_requests_lack(ledger):
    ledger.send(state("working", 0), state("idle", 10, usage={"input": 1_000, "output": 2}))
    ledger.send(request("a", 400, at=at(1)))
    assert (ledger.total().tokens, ledger.session().totals.unattributed.tokens) == (1_002, 601)
    ledger.send(request("b", 600, at=at(2)))
    assert (ledger.total(), ledger.session().totals.unattributed) == (Counts(2, 1_000, 2), Counts())


def test_turn_usage_is_priced_or_called_unpriced(ledger):
    usage = {"input": 2_000_000, "output": 100_000}
    ledger.send(event("open", **SONNET), state("idle", 1, usage=usage))
    assert dollars(ledger) == (Decimal("7.5"), False)
    ledger.send(event("open", "t", model="ours"), state("idle", 1, "t", usage=usage))
    assert dollars(ledger) == (Decimal("7.5"), True)
    assert ledger.report().total.unpriced_models == {"ours"}


@pytest.mark.django_db(transaction=True)
def test_an_admins_price_reaches_turn_usage(api):
    api.send(event("open", model="ours"), state("idle", 1, usage={"input": 10**6, "output": 0}))
    before = api.session()["cost"]
    assert (before["total"], before["lower_bound"], before["unpriced_models"]) == (
        {},
        True,
        ["ours"],
    )
    Price.objects.create(model="ours", input=2, output=3)
    assert catch_up(60)
    after = api.session()["cost"]
    assert (after["total"], after["lower_bound"]) == ({"USD": "2"}, False)


def test_a_reported_cost_covers_requests_that_have_no_price(ledger):
    ledger.send(state("working", 0), request("r", 5_000, model="brand-new", at=at(1)))
    assert dollars(ledger) == (None, True)
    ledger.send(cost("0.4", 5_001, at=at(2)), state("idle", 3))
    assert dollars(ledger) == (Decimal("0.4"), False)
    ledger.send(state("working", 60), request("later", 6_000, model="brand-new", at=at(61)))
    assert dollars(ledger) == (Decimal("0.4"), True)


@pytest.mark.parametrize("together", [True, False])
def test_cost_readings_resent_with_no_id_or_time_add_nothing(ledger, together):
    readings = [cost(1, 100), cost(2, 200), cost(3, 300)]
    for some in [readings * 2] if together else [readings, readings]:
        ledger.send(*some)
    assert dollars(ledger) == (3, False)


def test_a_counter_that_really_restarts_still_adds(ledger):
    ledger.send(cost(1, 100), cost(3, 300), cost("0.5", 350))
    assert dollars(ledger) == (Decimal("3.5"), False)


def test_a_changed_host_name_lists_a_session_once(ledger):
    for ledger.source in ("laptop", "laptop-2.local"):
        ledger.send(event("open", UUID), request("r", 100, UUID), cost(2, 5, UUID, id="c"))
        ledger.send(event("open", "a1b2c3d4e5", parent=UUID), request("q", 10, "a1b2c3d4e5"))
        ledger.send(event("open", "main"))
    assert sorted(ledger.sessions.values_list("name", flat=True)) == [
        UUID,
        "a1b2c3d4e5",
        "main",
        "main",
    ]
    assert (ledger.total().input, dollars(ledger)[0]) == (110, 2)


def test_ollamas_reused_response_ids_do_not_merge_calls(ledger):
    calls = [request("chatcmpl-7", 100 * n, f"s{n % 2}", at=at(n)) for n in (1, 2, 3)]
    ledger.send(*calls).send(*calls)
    assert ledger.total() == Counts(3, 600, 3)


def story(rng):
    """A session's events by each source that could tell of it, and what truly happened."""
    tap, records, truth = [], [], Counts()
    clock, spent, fill = 0, Decimal(0), 2_000
    for turn in range(rng.randint(1, 9)):
        clock += rng.randint(30, 90)
        tap.append(state("working", clock, UUID, id=f"w{turn}"))
        usage = Counts()
        for call in range(rng.randint(1, 3)):
            clock, fill = clock + rng.randint(1, 9), fill + rng.randint(200, 900)
            counts = Counts(1, fill, rng.randint(1, 150))
            usage += counts
            spent += Decimal(counts.input * 3 + counts.output * 15) / 10**6
            facts = {"output": counts.output, "at": at(clock), "secondhand": True, **SONNET}
            records.append(request(f"msg_{turn}_{call}", fill, UUID, **facts))
        clock += 1
        tap.append(cost(str(spent), counts.tokens, UUID, id=f"c{turn}", at=at(clock)))
        figures = {"input": usage.input, "output": usage.output}
        tap.append(state("idle", clock, UUID, id=f"i{turn}", usage=figures))
        truth += usage
    return tap, records, truth, spent


@pytest.mark.parametrize("seed", range(12))
def test_no_mix_order_or_repeat_of_sources_changes_the_total(db, seed):
    rng = Random(seed)
    tap, records, truth, spent = story(rng)
    some_records = rng.sample(records, rng.randint(0, len(records)))
    for sources in ([tap], [records], [tap, records], [tap, some_records]):
        ledger = Ledger(User.objects.create_user(f"user{User.objects.count()}"))
        ledger.send(event("open", UUID, at=at(0), **SONNET))
        batches = [(n, told[i : i + 3]) for n, told in enumerate(sources) for i in range(0, 30, 3)]
        batches = [batch for batch in batches if batch[1]]
        batches += rng.sample(batches, len(batches) // 3)
        rng.shuffle(batches)
        for number, batch in batches:
            ledger.source = f"host{number}"
            ledger.send(*batch)
        total = ledger.total()
        assert (total.input, total.output) == (truth.input, truth.output)
        assert dollars(ledger) == (spent, False)
