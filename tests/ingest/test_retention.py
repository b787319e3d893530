from sessions_app.models import Session
from tests.support import event, eventually, reading
from tests.support.database import assert_exact
from tests.support.ledger import request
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
