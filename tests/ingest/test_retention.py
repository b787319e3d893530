from datetime import timedelta

from django.utils import timezone

from sessions_app.jobs import retention
from sessions_app.models import Session, Trace
from tests.support import event, eventually, reading
from tests.support.database import assert_exact
from tests.support.ledger import request, working
from tests.support.meters import stamp


def test_old_readings_thin_to_each_hours_peak_and_last_and_totals_stay(own_server, api):
    api.send(event("open", model="a", at=stamp(0)), request("r", 7, at=stamp(1)))
    for start in range(0, 3000, 1000):
        api.send(
            *(
                reading(
                    99_999 if n == 1500 else n,
                    at=stamp(2 + n * 3),
                    cost={"amount": n, "currency": "USD"},
                )
                for n in range(start, start + 1000)
            )
        )
    api.send(event("compaction", after=5, at=stamp(9100)), *(reading(n) for n in (1, 3, 2)))
    before = api.session(), api.get("/usage"), api.items("requests")

    own_server.stop()
    own_server.start()
    eventually(lambda: Session.objects.get().thinned_until)
    events = api.items("events")
    old = [e["used"] for e in events if e["type"] == "usage_update" and e["at"] < stamp(9100)]
    assert {1199, 99_999, 2399, 2999} <= set(old)
    assert len(old) < 12
    assert [e["type"] for e in events if e["type"] != "usage_update"] == ["open", "compaction"]
    assert [e["used"] for e in events[-3:]] == [1, 3, 2]
    assert (api.session(), api.get("/usage"), api.items("requests")) == before
    assert_exact()


def test_resending_after_thinning_charges_nothing_twice(own_server, api):
    sent = [
        reading(n, id=f"e{n}", at=stamp(n // 6), cost={"amount": n, "currency": "USD"})
        for n in range(1, 11)
    ]
    api.send(*sent)
    own_server.stop()
    own_server.start()
    eventually(lambda: Session.objects.get().thinned_until)
    assert len(api.items("events")) == 6
    api.send(*sent)
    assert api.session()["cost"]["reported"] == "10"


def test_old_traces_go_a_few_at_a_time(admin, monkeypatch):
    monkeypatch.setattr(retention, "TRACES_PER_STEP", 2)
    for days in (1, 3, 4, 5):
        Trace.objects.create(user=admin, name=days, updated_at=timezone.now() - timedelta(days))
    with working() as work:
        assert [retention.forget_old_traces(work) for _ in range(2)] == [True, False]
    assert Trace.objects.get().name == "1"
