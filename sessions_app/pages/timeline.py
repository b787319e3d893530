"""A session's history, reduced to what its chart can show."""

from django.db.models import Count, F, Max, Min

from sessions_app.core import overflow_words
from sessions_app.ledger.analysis import Analysis
from sessions_app.models import Session
from sessions_app.pages.chart import Chart, Mark, Point
from sessions_app.pages.layers import layers_of
from sessions_app.pages.text import cause, in_dollars

MAX_POINTS = 240
MAX_MARKS = 60

_MARK_LABELS = {
    "switch": "Switched",
    "resume": "Resumed",
    "fork": "Forked",
    "close": "Closed",
}


def chart_of(session: Session, analysis: Analysis | None = None) -> Chart | None:
    points = _readings(session)
    if all(point.used is None for point in points):
        return None

    marks = []
    for event in session.events.filter(mark__in=_MARK_LABELS).order_by("-pk")[:MAX_MARKS]:
        target = " ".join(filter(None, map(event.sent.get, ("provider", "model"))))
        detail = f" to {target}" if event.mark == "switch" else ""
        marks.append(Mark(event.at, event.mark, _MARK_LABELS[event.mark] + detail))
    for compaction in session.compactions.order_by("-at")[:MAX_MARKS]:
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
    for overflow in session.overflows.order_by("-at")[:MAX_MARKS]:
        kind = "cut" if overflow.truncated else "refused"
        marks.append(Mark(overflow.at, kind, f"{overflow_words.label(overflow).capitalize()},"))
    for miss in analysis.misses[-MAX_MARKS:] if analysis else ():
        cost = "" if miss.cost is None else f", {in_dollars(miss.cost)},"
        marks.append(
            Mark(
                miss.at, "miss", f"Missed {miss.tokens:,} cached tokens ({cause(miss.cause)}){cost}"
            )
        )
    for correction in reversed(session.corrections.order_by("-pk")[:MAX_MARKS]):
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
    events = session.events.exclude(used=None, limit=None)
    extent = events.aggregate(count=Count("pk"), first=Min("pk"), last=Max("pk"))
    columns = ("at", "used", "limit")
    if extent["count"] <= MAX_POINTS:
        rows = list(events.order_by("pk").values_list(*columns))
    else:
        width = (extent["last"] - extent["first"]) // MAX_POINTS + 1
        stretches = events.values(stretch=(F("pk") - extent["first"]) / width).order_by("stretch")
        rows = [
            *stretches.annotate(start=Min("at"), peak=Max("used"), floor=Min("limit")).values_list(
                "start", "peak", "floor"
            ),
            events.values_list(*columns).get(pk=extent["last"]),
        ]
    # Each row is the meter after an event, so the order of arrival is the one that holds.
    points: list[Point] = []
    for at, used, limit in rows:
        points.append(Point(max(at, points[-1].at) if points else at, used, limit))
    return points
