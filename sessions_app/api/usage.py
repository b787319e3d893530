import csv
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema
from pydantic import AfterValidator, BaseModel, ConfigDict

from sessions_app.api import auth
from sessions_app.api.schemas import exact
from sessions_app.core.ledger import COUNT_NAMES, Counts
from sessions_app.ledger.report import GroupBy, Line, UsageReport

router = Router(tags=["usage"], auth=auth.READ)


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("must be between the years 1970 and 9998")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]


class UsageQuery(Schema):
    since: Moment | None = None
    until: Moment | None = None
    group_by: GroupBy = "day"
    format: Literal["json", "csv"] = "json"


class Qualities(BaseModel):
    cost: dict[str, str | None]
    unpriced_models: list[str]
    unattributed: Counts
    lower_bound: bool

    @classmethod
    def of(cls, line: Line, **more: object) -> Self:
        qualities = {
            "cost": {currency: exact(amount) for currency, amount in sorted(line.costs.items())},
            "unpriced_models": sorted(line.unpriced_models),
            "unattributed": line.unattributed,
            "lower_bound": line.lower_bound,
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
def usage(request: HttpRequest, query: Query[UsageQuery]) -> UsageOut | HttpResponse:
    """From `since` up to, and not including, `until`. Days are UTC."""
    report = UsageReport(auth.user_of(request), query.group_by, query.since, query.until)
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


def _as_csv(report: UsageReport, group_by: str) -> HttpResponse:
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="ullage-usage-by-{group_by}.csv"'
    currencies = sorted(report.total.costs)
    costs = [f"cost_{currency}" for currency in currencies]
    writer = csv.writer(response)
    writer.writerow([group_by, *COUNT_NAMES, *costs, "unpriced_models", "lower_bound"])
    for key, line in report.lines:
        amounts = [exact(line.costs.get(currency)) for currency in currencies]
        unpriced = _as_text(", ".join(sorted(line.unpriced_models)))
        writer.writerow(
            [_as_text(key), *line.counts.values(), *amounts, unpriced, line.lower_bound]
        )
    return response


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r") else cell
