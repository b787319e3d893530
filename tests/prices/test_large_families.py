"""A family too large for one job is repriced in short ones, and ends as if done at once."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from sessions_app.jobs import large_families, repricing
from sessions_app.ledger import price_state
from sessions_app.ledger.family import Subagents
from sessions_app.models import Price, Request
from sessions_app.writing import deletion
from sessions_app.writing.writer import writer
from tests.support import event, reading
from tests.support.database import assert_exact, writes_locked
from tests.support.ledger import Ledger, request, working

START = datetime(2026, 3, 1, tzinfo=UTC)


def turn(n):
    """The agent reports $3 for two requests of a million tokens, one of them a subagent's."""
    steps = [
        event("state", state="working"),
        request(f"own{n}", 10**6, output=0, model="mine"),
        request(f"nested{n}", 10**6, "sub", output=0, model="mine"),
        reading(1, cost={"amount": 3 * (n + 1), "currency": "USD"}),
        event("state", state="idle"),
    ]
    times = (START + timedelta(minutes=n, seconds=second) for second in range(len(steps)))
    return [{**step, "at": at.isoformat()} for step, at in zip(steps, times, strict=True)]


@pytest.fixture
def family(admin, monkeypatch):
    monkeypatch.setattr(large_families, "LARGE", 10)
    monkeypatch.setattr(large_families, "CHANGES_PER_JOB", 3)
    ledger = Ledger(admin).send(event("open", "sub", parent="s", at=START.isoformat()))
    ledger.send(*(step for n in range(8) for step in turn(n)))
    assert repricing.catch_up(60)
    Price.objects.create(model="mine", input=1, output=0)
    return ledger


def dollars(ledger):
    return Subagents([session := ledger.session()]).cost(session)["USD"]


def after_each_job(monkeypatch, action):
    call = writer.call

    def call_then_act(*job, **options):
        (future := call(*job, **options)).result()
        action()
        return future

    monkeypatch.setattr(writer, "call", call_then_act)


def test_the_cost_moves_turn_by_turn_and_never_holds_both_accounts(family, monkeypatch):
    seen = []
    after_each_job(monkeypatch, lambda: seen.append(dollars(family)))
    assert repricing.catch_up(60)
    assert seen[:8] == [Decimal(n) for n in range(23, 15, -1)]
    assert dollars(family) == 16
    assert_exact()


def test_events_and_another_price_may_come_in_the_middle(family, monkeypatch):
    meanwhile = [
        lambda: family.send(*turn(8), request("own7", 2 * 10**6, output=0)),
        lambda: Price.objects.update(input=2),
        lambda: family.send(*turn(9)),
    ]
    after_each_job(monkeypatch, lambda: meanwhile and meanwhile.pop(0)())
    assert repricing.catch_up(60)
    assert (dollars(family), meanwhile) == (42, [])
    assert_exact()


def test_a_page_that_saves_a_price_leaves_it_to_the_server(family):
    assert not repricing.catch_up()
    assert (Request.objects.exclude(cost=None).count(), price_state.progress()) == (0, 0)


def test_a_member_may_be_deleted_in_the_middle(family, monkeypatch):
    def hide_subagent():
        for subagent in family.sessions.filter(name="sub"):
            with writes_locked(), working() as work:
                deletion.hide_session(subagent.pk, 8, work)

    after_each_job(monkeypatch, hide_subagent)
    assert repricing.catch_up(60)
    assert family.session().totals.estimated == 8
    assert_exact()
