import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from sessions_app.core.blocks import DAY, cover
from sessions_app.ledger.days import local_days
from sessions_app.ledger.rollups import EVERYONES_SPANS, LONG_SPANS


@pytest.mark.parametrize("spans", [EVERYONES_SPANS, LONG_SPANS])
def test_a_cover_has_each_quarter_once_and_no_block_touches_a_stale_day(spans):
    luck = random.Random(0)
    for _ in range(60):
        period = range(*sorted(luck.sample(range(200 * DAY), 2)))
        stale = set(luck.sample(range(200), luck.randrange(4)))
        found = cover([period], spans, stale)
        blocks = [range(at, at + span) for span, some in found.starts.items() for at in some]
        assert sorted(q for part in (*blocks, *found.rest) for q in part) == list(period)
        assert all(block.start % len(block) == 0 for block in blocks)
        assert stale.isdisjoint(q // DAY for block in blocks for q in block[:: DAY // 2])
        assert sum(map(len, found.rest)) < 2 * spans[0] + len(stale) * DAY


@pytest.mark.parametrize(
    "name", ["UTC", "Asia/Kathmandu", "America/Havana", "Australia/Lord_Howe", "America/Santiago"]
)
def test_no_stretch_holds_two_local_days(name):
    zone, year = ZoneInfo(name), range(20_400 * DAY + 7, 20_770 * DAY + 31)
    stretches = list(local_days(year, zone))
    assert [q for one in stretches for q in one] == list(year)
    assert len(stretches) < 376
    for one in stretches:
        assert len({datetime.fromtimestamp(q * 900, zone).date() for q in one}) == 1
