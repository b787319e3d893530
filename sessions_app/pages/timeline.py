"""A session's history, reduced to what its chart can show."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F, Max, Min, QuerySet

from sessions_app.core import overflow_words
from sessions_app.db.prepared import prepared
from sessions_app.ledger.analysis import Analysis
from sessions_app.models import Event, Session
from sessions_app.pages.chart import Chart, Mark, Point
from sessions_app.pages.layers import layers_of
from sessions_app.pages.records import MAX_MARKS as MAX_MARKS
from sessions_app.pages.records import Records
from sessions_app.pages.text import cause, in_dollars

MAX_POINTS = 240

_MARK_LABELS = {
    "switch": "Switched",
    "resume": "Resumed",
    "fork": "Forked",
    "close": "Closed",
}


def chart_of(
    session: Session, analysis: Analysis | None = None, records: Records | None = None
) -> Chart | None:
    points = _readings(session)
    if all(point.used is None for point in points):
        return None

    marks, records = [], records or Records.of(session)
    for event in _marked(session.pk):
        target = " ".join(filter(None, map(event.sent.get, ("provider", "model"))))
        detail = f" to {target}" if event.mark == "switch" else ""
        marks.append(Mark(event.at, event.mark, _MARK_LABELS[event.mark] + detail))
    for compaction in records.compactions:
        kind, label = (
            ("inferred", "Fell, as if compacted,")
            if compaction.inferred
            else ("compaction", "Compacted by itself" if compaction.automatic else "Compacted")
        )
        sizes = (
            f" {word} {n:,}"
            for word, n in (("from", compaction.before), ("to", compaction.after))
            if n is not None
        )
        marks.append(Mark(compaction.at, kind, label + "".join(sizes)))
    for overflow in records.overflows:
        kind = "cut" if overflow.truncated else "refused"
        marks.append(Mark(overflow.at, kind, f"{overflow_words.label(overflow).capitalize()},"))
    for miss in analysis.misses[-MAX_MARKS:] if analysis else ():
        cost = "" if miss.cost is None else f", {in_dollars(miss.cost)},"
        marks.append(
            Mark(
                miss.at, "miss", f"Missed {miss.tokens:,} cached tokens ({cause(miss.cause)}){cost}"
            )
        )
    for correction in reversed(records.corrections):
        figure = f"{correction.tokens:,}" if correction.tokens else "unknown"
        if correction.outcome == "dropped":
            marks.append(Mark(correction.at, "dropped", f"Dropped a stale {figure}"))
            continue
        marks.append(Mark(correction.at, "correction", f"Limit corrected to {figure}"))
        place = sum(point.at <= correction.at for point in points)
        used = points[place - 1].used if place else None
        points.insert(place, Point(correction.at, used, correction.tokens))
    # An event that arrived just before a correction may have been applied just after it.
    limit = session.meter.limit
    points[-1] = Point(points[-1].at, points[-1].used, limit.tokens)
    layers = layers_of(points, analysis) if analysis and analysis.is_described else None
    return Chart(points, marks, limit.compacts_at, layers)


def _readings(session: Session) -> list[Point]:
    """All of them, or the peak of each stretch and then the newest."""
    rows = _newest_readings(session.pk)[::-1]
    if len(rows) > MAX_POINTS:
        ((first,),), last = _first_reading(session.pk), rows[-1][0]
        rows = [*_peaks(session.pk, first, last, (last - first) // MAX_POINTS + 1), rows[-1]]
    # Each row is the meter after an event, so the order of arrival is the one that holds.
    points: list[Point] = []
    for _, at, used, limit in rows:
        points.append(Point(max(at, points[-1].at) if points else at, used, limit))
    return points


def _with_figures(session_id: int) -> QuerySet[Event]:
    return Event.objects.filter(session=session_id).exclude(used=None, limit=None)


@prepared
def _marked(session_id: int) -> QuerySet[Event]:
    marked = Event.objects.filter(session=session_id, mark__in=_MARK_LABELS)
    return marked.order_by("-pk")[:MAX_MARKS]


@prepared
def _newest_readings(session_id: int) -> QuerySet[Event, tuple[Any, ...]]:
    newest = _with_figures(session_id).order_by("-pk")
    return newest.values_list("pk", "at", "used", "limit")[: MAX_POINTS + 1]


@prepared
def _first_reading(session_id: int) -> QuerySet[Event, tuple[int]]:
    return _with_figures(session_id).order_by("pk").values_list("pk")[:1]


def _peaks(session_id: int, first: int, last: int, width: int) -> Iterable[tuple[Any, ...]]:
    events = _with_figures(session_id).filter(pk__lte=last)
    stretches = events.values(stretch=(F("pk") - first) / width).order_by("stretch")
    peaks = stretches.annotate(start=Min("at"), peak=Max("used"), floor=Min("limit"))
    return peaks.values_list("stretch", "start", "peak", "floor")
