import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sessions_app.ledger.report import Line, Slice
from sessions_app.ledger.top_sessions import top_sessions
from sessions_app.models.viewer import STAFF
from tests.support import event, reading
from tests.support.ledger import request


@pytest.mark.parametrize(
    "name",
    [
        "UTC",
        "America/New_York",
        "Asia/Kathmandu",
        "Australia/Lord_Howe",
        "America/Santiago",
        "Pacific/Kiritimati",
    ],
)
def test_days_match_a_plain_count_across_changes_of_the_clock(ledger, name):
    luck, zone, start = random.Random(name), ZoneInfo(name), datetime(2026, 3, 5, tzinfo=UTC)
    moments = [start + timedelta(minutes=luck.uniform(0, 60 * 24 * 34)) for _ in range(1_500)]
    ledger.send(*(request(f"r{n}", 1, at=at.isoformat()) for n, at in enumerate(moments)))
    for since, until in [
        (None, None),
        sorted(luck.sample(moments, 2)),
        (moments[0], moments[0] + timedelta(seconds=1)),
    ]:
        inside = [at for at in moments if since is None or since <= at < until]
        report = ledger.report(since=since, until=until, zone=zone)
        assert {day: line.counts.input for day, line in report.lines} == Counter(
            str(at.astimezone(zone).date()) for at in inside
        )


def test_a_slices_sessions_add_up_to_its_total(ledger):
    turn = {"input": 700, "output": 7, "lower_bound": True}
    ledger.send(
        *(event("open", name, project="shop") for name in "abc"),
        request("r1", 100, "a", model="claude-haiku-4-5"),
        request("r2", 50, "a", model="unheard-of"),
        event("state", "b", state="idle", usage=turn),
        reading(5, session="c", cost={"amount": "0.25", "currency": "EUR"}),
        request("elsewhere", 9_000, "d"),
    )
    rows, count = top_sessions(Slice(STAFF, labels={"project": "shop"}), most=10)
    assert ([session.name for session, _ in rows], count) == (["b", "a", "c"], 3)
    summed, total = Line(), ledger.report(labels={"project": "shop"}).total
    for _, line in rows:
        summed.absorb(line)
    assert summed == total
