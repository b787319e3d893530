"""Making the roll-ups of one day and of the blocks that hold it, and checking them."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from operator import add
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, F, Q, QuerySet, Sum

from sessions_app.core.blocks import DAY, HOUR, is_fresh, start_of
from sessions_app.db.bulk import Table
from sessions_app.ledger.tallies import QUARTER, SPLIT, SUMMED, rejoined
from sessions_app.models import CacheMiss, FindingRollup, StaleDay, Tally, ToolUse, UsageRollup
from sessions_app.models.rollups import mark_days_of, mark_stale

EVERYONES_SPANS = (HOUR // 2, HOUR, 4 * HOUR, DAY)
"""Ten of these make a day in any time zone. The few that are off by a quarter add tallies."""
LONG_SPANS = (DAY, 8 * DAY, 64 * DAY)
"""For each user and project, and for findings."""

Rollup = type[UsageRollup] | type[FindingRollup]
Rows = dict[tuple[Any, ...], tuple[int, ...]]
"""The sums under each span, start and labels."""

_LABELS: dict[Rollup, tuple[str, ...]] = {
    UsageRollup: ("user_id", "project", "provider", "model", "agent", "kind", "currency"),
    FindingRollup: ("is_miss", "name", "project", "model", "unpriced"),
}
_SUMS: dict[Rollup, tuple[str, ...]] = {
    UsageRollup: SUMMED,
    FindingRollup: ("number", "tokens", "coarse", "fine"),
}


def stale_days() -> set[int]:
    return set(StaleDay.objects.values_list("day", flat=True).distinct())


def roll_up(day: int) -> None:
    """The caller holds the lock on all writes."""
    StaleDay.objects.filter(day=day).delete()
    still_stale = stale_days()
    for span in LONG_SPANS:
        start = start_of(day * DAY, span)
        for table in _LABELS:
            # Even where it cannot be made yet, or it would keep a deleted session's labels.
            _stored(table, span, start).delete()
            if is_fresh(start, span, still_stale):
                rows = ((*key, *sums) for key, sums in _wanted(table, span, start).items())
                Table(table, ["span", "start", *_LABELS[table], *_SUMS[table]]).insert(rows)


def blocks() -> list[tuple[int, int]]:
    """The span and start of each that has, or should have, roll-ups."""
    quarters = set(Tally.objects.values_list(F("quarter") / DAY * DAY, flat=True).distinct())
    for table in _LABELS:
        quarters.update(table.objects.values_list("start", flat=True).distinct())
    return sorted({(span, start_of(one, span)) for one in quarters for span in LONG_SPANS})


def discrepancies(span: int, start: int) -> Iterator[str]:
    if not is_fresh(start, span, stale_days()):
        return
    for table, labels in _LABELS.items():
        rows = _stored(table, span, start).values_list("span", "start", *labels, *_SUMS[table])
        stored, wanted = _added(rows, len(labels) + 2), _wanted(table, span, start)
        for key in sorted(stored.keys() | wanted.keys(), key=ascii):
            if stored.get(key) != wanted.get(key):
                yield f"roll-up {key!a}: stored {stored.get(key)}, recounted {wanted.get(key)}"


def before_deleting_user(instance: User, **_: Any) -> None:
    """For `User.delete`, which takes their rows along unseen."""
    mark_stale(Tally.objects.filter(user=instance).values_list("user", "day").distinct())
    for table in (ToolUse, CacheMiss):
        mark_days_of(table.objects.filter(user=instance))


def _stored(table: Rollup, span: int, start: int) -> QuerySet[Any]:
    spans = EVERYONES_SPANS if span == DAY else [span]
    return table.objects.filter(span__in=spans, start__gte=start, start__lt=start + span)


def _wanted(table: Rollup, span: int, start: int) -> Rows:
    if span == DAY:
        rows = _usage_of_day(start) if table is UsageRollup else _findings_of_day(start)
    else:
        shorter = LONG_SPANS[LONG_SPANS.index(span) - 1]
        parts: QuerySet[Any] = table.objects.filter(
            span=shorter, start__gte=start, start__lt=start + span
        )
        parts = parts.exclude(Q(user=None)) if table is UsageRollup else parts
        rows = ((span, start, *row) for row in parts.values_list(*_LABELS[table], *_SUMS[table]))
    return _added(rows, len(_LABELS[table]) + 2)


def _usage_of_day(start: int) -> Iterator[tuple[Any, ...]]:
    tallies = Tally.objects.filter(quarter__gte=start, quarter__lt=start + DAY)
    for quarter, user, project, *rest in tallies.values_list(
        "quarter", *_LABELS[UsageRollup], *SUMMED
    ):
        yield DAY, start, user, project, *rest
        for span in EVERYONES_SPANS:
            yield span, start_of(quarter, span), None, "", *rest


def _findings_of_day(start: int) -> Iterator[tuple[Any, ...]]:
    since, until = (datetime.fromtimestamp(n * QUARTER, UTC) for n in (start, start + DAY))
    within = Q(at__gte=since, at__lt=until)
    for row in summed_findings(ToolUse.objects.filter(within), ["tool"], Sum("results")):
        yield DAY, start, False, row[0], "", "", *row[1:]
    labels = ["cause", "project", "model"]
    for row in summed_findings(CacheMiss.objects.filter(within), labels, Count("pk")):
        yield DAY, start, True, *row


def summed_findings(
    rows: QuerySet[Any], labels: Iterable[str], number: Count | Sum
) -> QuerySet[Any, tuple[Any, ...]]:
    """The labels, whether they are unpriced, and the sums that a `FindingRollup` has."""
    grouped = rows.annotate(unpriced=Q(cost=None)).values_list(*labels, "unpriced")
    summed: QuerySet[Any, tuple[Any, ...]] = grouped.annotate(
        number=number,
        sum_tokens=Sum("tokens"),
        coarse=Sum(F("cost") / SPLIT, default=0),
        fine=Sum(F("cost") % SPLIT, default=0),
    )
    return summed


def _added(rows: Iterable[tuple[Any, ...]], key_length: int) -> Rows:
    """Each row ends in money, in its two parts. Those that come to nothing are left out."""
    added: Rows = {}
    for row in rows:
        key, sums = row[:key_length], map(int, row[key_length:])
        added[key] = tuple(map(add, added[key], sums) if key in added else sums)
    return {key: sums for key, sums in added.items() if any(sums[:-2]) or rejoined(*sums[-2:])}
