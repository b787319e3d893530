"""Turning quarter-hours since 1970 into a time zone's days."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import pairwise

from django.db.models import Case, Expression, F, When

from sessions_app.core.blocks import DAY
from sessions_app.ledger.tallies import QUARTER


def day_number(column: str, first: int, last: int, zone: tzinfo) -> Expression:
    """In SQL, the local day since 1970 of a quarter-hour from `first` to `last`."""
    *earlier, (_, offset) = _with_offsets(range(first, last + 1), zone)
    changes = (When(**{f"{column}__lt": part.stop}, then=ahead) for part, ahead in earlier)
    return (F(column) + Case(*changes, default=offset)) / DAY


def local_days(period: range, zone: tzinfo) -> Iterator[range]:
    """Cut at each midnight, and at each change of the clocks."""
    for part, offset in _with_offsets(period, zone):
        midnights = range(part.start + DAY - (part.start + offset) % DAY, part.stop, DAY)
        yield from (range(*ends) for ends in pairwise([part.start, *midnights, part.stop]))


def _with_offsets(period: range, zone: tzinfo) -> Iterator[tuple[range, int]]:
    start, offset = period.start, _offset(period.start, zone)
    for day in period[::DAY]:
        if (later := _offset(day + DAY, zone)) != offset:
            change = next(q for q in range(day, day + DAY + 1) if _offset(q, zone) != offset)
            if change >= period.stop:
                break
            yield range(start, change), offset
            start, offset = change, later
    yield range(start, period.stop), offset


def _offset(quarter: int, zone: tzinfo) -> int:
    ahead = datetime.fromtimestamp(quarter * QUARTER, zone).utcoffset()
    return round(ahead.total_seconds() / QUARTER) if ahead else 0
