"""`/metrics`. Senders choose most names, so the only ones in labels are of bounded number."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET
from ninja.errors import HttpError
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sessions_app.api import auth, refusal
from sessions_app.core.ledger import COUNT_NAMES
from sessions_app.core.meter import SessionState
from sessions_app.ingest.auth import require
from sessions_app.ledger.quotas.gauges import in_use
from sessions_app.ledger.report import Breakdown, Line, Slice
from sessions_app.limits.report import provider_reports
from sessions_app.models import Alert, AlertKind, Delivery, Quota, Tally
from sessions_app.models.viewer import STAFF, Viewer, server_midnight
from sessions_app.pages.board import Board, Filters
from sessions_app.writing.writer import writer

MODELS_NAMED = 50
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@login_not_required
@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    caller = request.user
    try:
        if not (caller.is_authenticated and Viewer.of(caller).may_administer):
            caller = require(auth.STAFF_TOKEN, request).user
    except HttpError as error:
        return refusal(request, error)
    registry = CollectorRegistry()
    registry.register(_Figures(Viewer.of(caller)))
    return HttpResponse(generate_latest(registry), CONTENT_TYPE)


class _Figures(Collector):
    """All gauges: even totals fall, when a session is deleted."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer

    def collect(self) -> Iterator[Metric]:
        if self._viewer.sees_everyone:
            yield from _sessions()
        yield from _usage(self._viewer)
        yield from _quotas(self._viewer)
        yield from _health(self._viewer)


def _gauge(name: str, meaning: str, labels: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"ullage_{name}", meaning, labels=[labels])
    for label, value in values.items():
        family.add_metric([label], value)
    return family


def _sessions() -> Iterator[Metric]:
    board = Board(STAFF, Filters())
    # Counted here, or SQLite would go through all sessions by their state.
    counted = Counter(board.shown.recent().values_list("state", flat=True))
    states: dict[str, float] = {state: counted.get(state, 0) for state in get_args(SessionState)}
    yield _gauge("sessions", "Sessions heard from in the last day.", "state", states)
    counts = board.counts()
    reasons: dict[str, float] = {name: counts[name] for name in ("waiting", "near", "disputed")}
    yield _gauge("sessions_needing_attention", "As in the board's strip.", "reason", reasons)


def _usage(viewer: Viewer) -> Iterator[Metric]:
    # A running total, scraped every minute, would draw other people's working hours.
    until = server_midnight(timezone.now()) if viewer.totals_only else None
    by_model = dict(Breakdown(Slice(viewer, until=until), ["model"]).by("model"))
    named = set(by_model)
    if len(named) > MODELS_NAMED:
        # The earliest and not the largest, so that growing never moves a model between series.
        by_age = Tally.objects.values("model").annotate(first=Min("pk")).order_by("first")
        named = {row["model"] for row in by_age[:MODELS_NAMED]}
    lines: defaultdict[str, Line] = defaultdict(Line)
    for model, line in by_model.items():
        lines[model or "unknown" if model in named else "other"].absorb(line)

    tokens = GaugeMetricFamily("ullage_tokens", "All stored usage.", labels=["model", "kind"])
    for model, line in lines.items():
        for kind in COUNT_NAMES[1:]:
            tokens.add_metric([model, kind], getattr(line.counts, kind))
    yield tokens
    yield _gauge(
        "requests",
        "All stored requests.",
        "model",
        {m: n.counts.requests for m, n in lines.items()},
    )
    yield _gauge(
        "cost_usd", "Their cost.", "model", {m: float(n.costs["USD"]) for m, n in lines.items()}
    )


def _quotas(viewer: Viewer) -> Iterator[Metric]:
    """After its reset a quota has no percentage, which is not zero."""
    labels = ["user", "provider", "account", "minutes", "scope"]
    meanings = {
        "used_percent": "How much of a plan's allowance is used.",
        "resets_timestamp_seconds": "When its window ends.",
        "read_timestamp_seconds": "When it was last read.",
        "runs_out_timestamp_seconds": "The early end of its forecast, if before the reset.",
    }
    families = [
        GaugeMetricFamily(f"ullage_quota_{n}", m, labels=labels) for n, m in meanings.items()
    ]
    for gauge in in_use(Quota.objects.visible_to(viewer), timezone.now()):
        course, out = gauge.window.course, gauge.runs_out
        values = (
            gauge.used,
            course.resets_at,
            course.as_of,
            out.earliest.timestamp() if out else None,
        )
        for family, value in zip(families, values, strict=True):
            if value is not None:
                family.add_metric([str(getattr(gauge.quota, name)) for name in labels], value)
    yield from (family for family in families if family.samples)


def _health(viewer: Viewer) -> Iterator[Metric]:
    reports = [report for report in provider_reports(viewer=viewer) if report.contacted]
    answering = {r.provider.name: float(not r.error) for r in reports if not r.is_stale}
    yield _gauge("provider_up", "Whether it answered its last check.", "provider", answering)
    checked = {r.provider.name: r.checked_at.timestamp() for r in reports if r.checked_at}
    yield _gauge("provider_checked_timestamp_seconds", "When that was.", "provider", checked)
    alerts = Alert.objects.filter(viewer.alerts)
    raised = dict(alerts.values_list("kind").annotate(Count("pk")))
    yield _gauge(
        "alerts", "Stored alerts.", "kind", {k: raised.get(k, 0) for k in AlertKind.values}
    )
    unsent = Delivery.objects.filter(sent_at=None, destination__owner=None)
    stuck = {"pending": unsent.exclude(due_at=None), "failed": unsent.filter(due_at=None)}
    yield _gauge(
        "alerts_unsent", "Deliveries.", "outcome", {k: v.count() for k, v in stuck.items()}
    )
    yield GaugeMetricFamily("ullage_queued_events", "Waiting in this process.", writer.queued)
