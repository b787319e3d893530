"""The server's clock ran an hour fast, and has been corrected."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from sessions_app.models import (
    Alert,
    Delivery,
    Destination,
    LimitEntry,
    ObservedPoint,
    Provider,
    ProviderStatus,
    Token,
)
from sessions_app.writing import archiving, clock
from tests.support import event, eventually, reading
from tests.support.deleting import delete, stamped
from tests.support.ledger import Ledger, request, working

HOUR = timedelta(hours=1)


def usd(amount):
    return {"amount": amount, "currency": "USD"}


def send_while_fast(ledger, *events):
    fast = timezone.now() + HOUR
    return ledger.send(*({"at": fast.isoformat(), **one} for one in events), now=fast)


@pytest.fixture
def ahead(ledger):
    opened, waiting = event("open", model="a"), event("state", state="waiting")
    return send_while_fast(ledger, opened, waiting, reading(500, cost=usd(1)))


@pytest.mark.parametrize("send", [stamped, lambda one: [one]], ids=["stamped", "unstamped"])
@pytest.mark.parametrize(
    ("later", "name", "value"),
    [
        (reading(600), "used", 600),
        (request("r", 699), "used", 700),
        (event("state", state="working"), "state", "working"),
        (event("configure", model="b"), "model", "b"),
        (event("close"), "state", "closed"),
        (reading(600, cost=usd(3)), "cost", Decimal(3)),
        (event("cost_update", cost=usd(3)), "cost", Decimal(3)),
        (event("compaction", after=50), "used", 50),
    ],
)
def test_the_next_event_counts(ahead, send, later, name, value):
    session = ahead.send(*send(later)).session()
    assert getattr(session.meter, name) == value
    assert max(session.created_at, session.updated_at) <= timezone.now()
    ahead.total()
    assert ahead.report().total.costs["USD"] == session.meter.cost


def test_an_event_from_before_the_fast_hour_is_still_late(ledger):
    def ago(hours):
        return (timezone.now() - hours * HOUR).isoformat()

    send_while_fast(ledger.send(reading(400, at=ago(2))), reading(500))
    assert ledger.send(reading(300, at=ago(3))).session().meter.used == 500
    assert ledger.send(reading(600, at=ago(0.1))).session().meter.used == 600


def test_a_session_archived_meanwhile_returns_with_its_next_turn(ledger):
    pk = ledger.send(event("open")).session().pk
    with working() as work:
        archiving.archive(work.sessions, work.sessions.one(pk), work.now + HOUR)
    assert ledger.send(*stamped(event("state", state="working"))).session().archived_at is None


def test_a_session_deleted_meanwhile_can_go_on(ledger):
    delete(ledger.send(request("r1")).session(), timezone.now() + HOUR)
    assert ledger.send(*stamped(request("r2", 7))).total().input == 7


def test_a_compaction_point_is_learned_again(ledger):
    def compacts_at(fill):
        return reading(fill, 200_000), event("compaction", before=fill, after=9, automatic=True)

    send_while_fast(ledger, event("open", agent="acme"), *compacts_at(150_000))
    with working() as work:
        clock.step(work)
    ledger.send(*compacts_at(120_000))
    assert ObservedPoint.objects.get().tokens == 120_000


def test_a_silent_session_shows_no_time_in_the_future(server, api, admin):
    send_while_fast(Ledger(admin), event("state", state="waiting"), reading(500))
    eventually(lambda: not clock.is_any_ahead(timezone.now()))
    session, now = api.session(), timezone.now()
    times = [session[name] for name in ("created_at", "updated_at", "read_at")]
    assert max(filter(None, times)) < now.isoformat()
    assert admin.agent_sessions.get().meter.waiting_since < now
    assert not Token.objects.filter(last_event_at__gt=now).exists()


def test_probes_checks_and_deliveries_do_not_wait_out_the_hour(admin):
    provider = Provider.objects.create(name="box", kind="vllm", url="http://127.0.0.1:1")
    ahead = timezone.now() + HOUR
    provider.entries.create(model="m", probed_at=ahead, served_at=ahead, due_at=ahead)
    ProviderStatus.objects.update(checked_at=ahead, due_at=ahead)
    alert = Alert.objects.create(kind="test", at=ahead, title="Test")
    Delivery.objects.create(alert=alert, destination=Destination.objects.create(), due_at=ahead)
    with working() as work:
        clock.step(work)
    assert [t.objects.get().due_at for t in (LimitEntry, ProviderStatus, Delivery)] == [
        work.now
    ] * 3
    assert not clock.is_any_ahead(work.now)
