"""Turning the tallies' quarter-hours into a time zone's days, in SQL."""

from datetime import datetime, tzinfo

from django.db.models import Case, Expression, F, When

from sessions_app.ledger.tallies import QUARTER

_QUARTERS_A_DAY = 96


def day_number(column: str, first: int, last: int, zone: tzinfo) -> Expression:
    """In SQL, the local day since 1970 of a quarter-hour from `first` to `last`."""
    changes, offset = [], _offset(first, zone)
    for day in range(first, last + 1, _QUARTERS_A_DAY):
        if (later := _offset(day + _QUARTERS_A_DAY, zone)) != offset:
            change = next(
                q for q in range(day, day + _QUARTERS_A_DAY + 1) if _offset(q, zone) != offset
            )
            changes.append(When(**{f"{column}__lt": change}, then=offset))
            offset = later
    return (F(column) + Case(*changes, default=offset)) / _QUARTERS_A_DAY


def _offset(quarter: int, zone: tzinfo) -> int:
    ahead = datetime.fromtimestamp(quarter * QUARTER, zone).utcoffset()
    return round(ahead.total_seconds() / QUARTER) if ahead else 0
