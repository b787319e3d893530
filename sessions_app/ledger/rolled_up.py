"""Which part of a period a report can read from the roll-ups."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from sessions_app.core.blocks import DAY, Cover, cover
from sessions_app.db.prepared import prepared
from sessions_app.ledger.days import local_days
from sessions_app.ledger.rollups import stale_days
from sessions_app.models import Tally

MOST_STALE_DAYS = 32
"""With more, as during an import, it is quicker to read the tallies straight through."""


def cover_of(period: range, spans: Sequence[int], by_day_in: tzinfo | None = None) -> Cover | None:
    """Of the part that has any usage. None where the roll-ups would not help. Needs a snapshot."""
    if not (first := _first_tally()):
        return None
    # Whole blocks, where the period goes on past either end of the history.
    start, end = first[0][0] // spans[-1] * spans[-1], (_last_tally()[0][0] // DAY + 1) * DAY
    period = range(max(period.start, start), min(period.stop, end))
    stale = [day for day in stale_days() if period.start // DAY <= day <= period.stop // DAY]
    if not period or len(stale) > MOST_STALE_DAYS:
        return None
    found = cover(local_days(period, by_day_in) if by_day_in else [period], spans, stale)
    return found if found.starts else None


def its_blocks(found: Cover) -> Q:
    blocks = (Q(span=span, start__in=_listed(starts)) for span, starts in found.starts.items())
    return Q(*blocks, _connector=Q.OR)


def its_tallies(found: Cover) -> Q:
    return Q(quarter__in=_listed(quarter for stretch in found.rest for quarter in stretch))


def _listed(numbers: Iterable[int]) -> RawSQL:
    """There may be more than a statement can have parameters."""
    return RawSQL(", ".join(f"{n:d}" for n in numbers) or "NULL", ())


@prepared
def _first_tally() -> QuerySet[Tally, tuple[int]]:
    return Tally.objects.order_by("quarter").values_list("quarter")[:1]


@prepared
def _last_tally() -> QuerySet[Tally, tuple[int]]:
    return Tally.objects.order_by("-quarter").values_list("quarter")[:1]
