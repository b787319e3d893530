from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Query, Router, Schema
from pydantic import AfterValidator, BaseModel, ConfigDict

from sessions_app.api import auth, export
from sessions_app.api.schemas import exact
from sessions_app.core.ledger import COUNT_NAMES, Counts
from sessions_app.ledger.report import LABELS, GroupBy, Line, Slice, UsageReport
from sessions_app.models.viewer import server_zone
from sessions_app.pages import zones
from ullage.events import Name

router = Router(tags=["usage"], auth=auth.READ)


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("must be between the years 1970 and 9998")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]


Zone = Annotated[str, AfterValidator(lambda name: zones.named(name).key)]


class PeriodQuery(Schema):
    since: Moment | None = None
    until: Moment | None = None
    model: Name | None = None
    provider: Name | None = None
    project: Name | None = None
    agent: Name | None = None
    user: Name | None = None
    team: Name | None = None

    @property
    def labels(self) -> dict[str, str]:
        return {name: value for name in LABELS if (value := getattr(self, name)) is not None}


class SliceQuery(PeriodQuery):
    tz: Zone = "UTC"
    format: Literal["json", "csv"] = "json"

    def zone(self, request: HttpRequest) -> ZoneInfo:
        if "tz" not in request.GET and auth.viewer_of(request).gets_only_totals(self.user):
            return server_zone()
        return zones.named(self.tz)


class UsageQuery(SliceQuery):
    group_by: GroupBy = "day"


class Qualities(BaseModel):
    cost: dict[str, str | None]
    unpriced_models: list[str]
    unattributed: Counts
    lower_bound: bool
    cache_hit_rate: float | None = None
    cost_lower_bound: bool = False

    @classmethod
    def of(cls, line: Line, **more: object) -> Self:
        qualities = {
            "cost": {currency: exact(amount) for currency, amount in sorted(line.costs.items())},
            "unpriced_models": sorted(line.unpriced_models),
            "unattributed": line.unattributed,
            "lower_bound": line.lower_bound,
            "cost_lower_bound": line.cost_is_partial,
            "cache_hit_rate": line.cache_hit_rate,
        }
        return cls.model_validate(qualities | more)


class UsageLineOut(Qualities):
    """`key` is repeated under the name of the grouping."""

    model_config = ConfigDict(extra="allow")

    key: str | None
    requests: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int


class UsageOut(Qualities):
    total: Counts
    items: list[UsageLineOut]
    next: None = None


@router.get("/usage", response=UsageOut)
def usage(request: HttpRequest, query: Query[UsageQuery]) -> UsageOut | StreamingHttpResponse:
    """From `since` up to, and not including, `until`. Days are those of `tz`."""
    report = UsageReport(
        auth.viewer_of(request),
        query.group_by,
        query.since,
        query.until,
        query.zone(request),
        query.labels,
    )
    if query.format == "csv":
        return _as_csv(report, query.group_by)
    items = [
        UsageLineOut.of(
            line,
            **dict.fromkeys(["key", query.group_by], key or None),
            **dict(zip(COUNT_NAMES, line.counts.values(), strict=True)),
        )
        for key, line in report.lines
    ]
    return UsageOut.of(report.total, total=report.total.counts, items=items)


@router.get("/usage/export")
def export_usage(request: HttpRequest, query: Query[SliceQuery]) -> StreamingHttpResponse:
    """Every request, turn, reported cost and unattributed share that the report adds up.

    One who gets only other people's totals gets a row for each day, user, model and agent.
    """
    chosen = Slice(auth.viewer_of(request), query.since, query.until, query.labels)
    write = export.as_csv if query.format == "csv" else export.as_json
    zone = query.zone(request)
    if chosen.only_totals:
        return write("ullage-daily-totals", export.TOTALS_COLUMNS, export.totals(chosen, zone))
    return write("ullage-usage", export.LEDGER_COLUMNS, export.ledger_rows(chosen, zone))


def _as_csv(report: UsageReport, group_by: str) -> StreamingHttpResponse:
    currencies = sorted(report.total.costs)
    costs = [f"cost_{currency}" for currency in currencies]
    rows = (
        [
            key,
            *line.counts.values(),
            *(exact(line.costs.get(name)) for name in currencies),
            ", ".join(sorted(line.unpriced_models)),
            line.lower_bound,
        ]
        for key, line in report.lines
    )
    header = [group_by, *COUNT_NAMES, *costs, "unpriced_models", "lower_bound"]
    return export.as_csv(f"ullage-usage-by-{group_by}", header, rows)
