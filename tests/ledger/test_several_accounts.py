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


def ended(tokens=1_000, **fields):
    return event("state", state="idle", usage={"input": tokens, "output": 0}, **fields)


WORKING = event("state", state="working")


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("events", "tokens"),
    [
        ([WORKING, ended(), ended()], 1_000),
        ([WORKING, ended(outcome="failed"), ended(outcome="failed")], 1_000),
        ([WORKING, ended(), event("close"), event("open"), ended()], 1_000),
        ([reading(5), ended()] * 2, 1_000),
        ([ended(), ended(500)] * 2, 1_500),
        ([WORKING, ended()] * 2, 2_000),
        ([event("close"), *[WORKING, ended()] * 2], 2_000),
        ([WORKING, ended(), ended()] * 2, 2_000),
        ([reading(5), ended(), reading(6), ended()], 2_000),
        ([ended(id="a"), ended(id="b")], 2_000),
    ],
)
def test_equal_usage_with_no_id_or_time_counts_once_a_turn(ledger, events, tokens, together):
    for some in [events] if together else [[one] for one in events]:
        ledger.send(*some)
    assert ledger.total().input == tokens


@pytest.mark.parametrize("seed", range(8))
def test_a_counter_that_restarts_adds_up_alike_in_any_order(ledger, seed):
    readings = [cost(amount, at=at(n)) for n, amount in enumerate([2, 2, 5, 1, 6, 0, 7, 7, 3])]
    for one in Random(seed).sample(readings * 2, 18):
        ledger.send(one)
    assert (dollars(ledger), ledger.session().meter.cost) == ((21, False), 21)


@pytest.mark.parametrize("seed", range(8))
def test_late_readings_that_share_an_instant_are_no_restart(ledger, seed):
    readings = [cost(n, at=at(n // 3)) for n in range(1, 10)]
    for one in [readings[-1], *Random(seed).sample(readings * 2, 18)]:
        ledger.send(one)
    assert dollars(ledger) == (9, False)


@pytest.mark.parametrize("seed", range(8))
def test_an_opencode_fork_starts_at_what_its_origin_had_cost_by_then(ledger, seed):
    events = [
        event("open", agent="opencode", at=at(0)),
        *(cost(amount, at=at(seconds)) for amount, seconds in ((1, 1), (3, 2), (9, 10))),
        event("open", "fork", agent="opencode", forked_from="s", at=at(3)),
        *(cost(amount, 1, "fork", at=at(amount)) for amount in (4, 5)),
    ]
    for one in Random(seed).sample(events, len(events)):
        ledger.send(one)
    assert (dollars(ledger), ledger.session("fork").meter.cost) == ((11, False), 2)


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


def watched_turn(n, model="brand-new"):
    """It costs $0.30 if the model is Sonnet."""
    began, sent = n * 60, {"secondhand": True}
    call = request(f"r{n}", 100_000, output=0, model=model, at=at(began + 1), **sent)
    return [state("working", began, **sent), call, state("idle", began + 2, **sent)]


def status_line(amount, seconds, session="s"):
    running = {"amount": amount, "currency": "USD", "whole_session": True}
    return reading(100_000, None, session, cost=running, at=at(seconds))


def test_a_resume_leaves_earlier_requests_within_their_counters_cost(ledger):
    counts = {"input": 600_000, "output": 0}
    models = [{"model": "brand-new", "cost": 6, **counts}]
    totals = {"requests": 0, **counts}
    ledger.send(status_line(1, 3), *(one for n in range(6) for one in watched_turn(n)))
    ledger.send(event("aggregate", since=at(0), at=at(303), totals=totals, models=models))
    for n in (6, 7):
        for one in watched_turn(n):
            ledger.send(one)
    assert dollars(ledger) == (6, True)
    assert ledger.session().totals.unpriced == {"brand-new": 2}


@pytest.mark.parametrize("watcher_first", [True, False])
def test_a_rise_after_missed_readings_is_set_against_the_missed_turns(ledger, watcher_first):
    models = ["brand-new"] * 6 + [SONNET["model"]] * 5 + ["brand-new"] * 4
    spent = Decimal(0)
    missed = []
    ledger.send(event("open", agent="claude-code"))
    for n, model in enumerate(models):
        spent += 1 if model == "brand-new" else Decimal("0.3")
        if 6 <= n < 12 and not watcher_first:
            missed += watched_turn(n, model)
        else:
            ledger.send(*watched_turn(n, model))
        if not 6 <= n < 12:
            ledger.send(status_line(str(spent), n * 60 + 3))
    ledger.send(*missed or watched_turn(0))
    assert dollars(ledger) == (spent, False)


@pytest.mark.parametrize("linked_first", [True, False])
def test_a_forks_status_line_does_not_bill_its_origins_cost_again(ledger, linked_first):
    ledger.send(*watched_turn(0), status_line(5, 3))
    steps = [event("open", "fork", forked_from="s"), status_line(5, 100, "fork")]
    for one in steps if linked_first else steps[::-1]:
        ledger.send(one)
    assert dollars(ledger) == (5, False)
    ledger.send(status_line(6, 200, "fork"))
    assert dollars(ledger) == (6, False)


def test_a_status_line_that_resumes_from_an_older_cost_adds_only_its_rises(ledger):
    ledger.send(status_line(3, 0), status_line(5, 10), status_line(3, 100), status_line(4, 110))
    assert dollars(ledger) == (6, False)


def test_priced_requests_leave_a_budget_in_another_currency_spent(ledger):
    euros = reading(100_000, None, cost={"amount": 12, "currency": "EUR"}, at=at(3))
    ledger.send(euros, *watched_turn(0, SONNET["model"]))
    Budget.objects.create(session=ledger.session(), cost=10, currency="EUR")
    assert budgets.reason_to_stop(ledger.session())


def test_a_rise_covers_a_subagent_that_went_on_after_the_last_reading(ledger):
    ledger.send(event("open", agent="claude-code"), *watched_turn(0), status_line(1, 3))
    late = request("q", 100_000, "sub", output=0, at=at(30), **SONNET)
    ledger.send(event("open", "sub", parent="s"), late)
    ledger.send(*watched_turn(1), status_line("2.3", 63))
    assert dollars(ledger) == (Decimal("2.3"), False)
