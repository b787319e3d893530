"""Downloads, written as they are read."""

import csv
import json
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from datetime import tzinfo
from io import StringIO
from itertools import chain, islice
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import Case, F, Value, When
from django.http import StreamingHttpResponse

from sessions_app.api.schemas import exact
from sessions_app.core.ledger import COUNT_NAMES, dollars
from sessions_app.db.turns import step_aside
from sessions_app.ledger.report import Slice
from sessions_app.models import Charge, Claim, Request, Turn

ROWS_AT_ONCE = 1_000
_WHOSE = ("at", "user", "source", "session")
_LABELS = ("provider", "model", "project", "agent")
LEDGER_COLUMNS = (*_WHOSE, "kind", "request", *_LABELS, *COUNT_NAMES, "cost", "currency")
TOTALS_COLUMNS = ("day", "user", "kind", "model", "agent", *COUNT_NAMES, "cost", "currency")

Row = Sequence[object]


def ledger_rows(usage: Slice, zone: tzinfo) -> Iterator[Row]:
    """Everything that a report of this slice adds up. No cursor stays open between pages."""
    for model in (Request, Turn, Claim, Charge):
        whose: dict[str, Any] = {
            "owner": F("user__username"),
            "source": _unless_erased("session__source"),
            "name": _unless_erased("session__name"),
        }
        rows, last = model.objects.filter(usage.rows).annotate(**whose).order_by("pk"), 0
        row: Any
        while page := list(rows.filter(pk__gt=last)[:ROWS_AT_ONCE]):
            last = page[-1].pk
            for row in page:
                if (share := row.share()) and (share[2] or any(row.figures())):
                    kind, currency, money = share
                    who = (row.at.astimezone(zone).isoformat(), row.owner, row.source, row.name)
                    what = (kind, getattr(row, "key", ""), *(getattr(row, n) for n in _LABELS))
                    cost = exact(dollars(money)) if currency else None
                    yield (*who, *what, *row.figures(), cost, currency)


def totals(usage: Slice, zone: tzinfo) -> list[Row]:
    names = dict(usage.viewer.people.values_list("pk", "username"))
    rows: list[Row] = []
    for cell, (*counts, money) in usage.sums(["day", "user", "model", "agent"], zone):
        if money or any(counts):
            who = (str(cell["day"]), names.get(cell["user_id"], ""))
            what = (cell["kind"], cell["model"], cell["agent"])
            cost = exact(dollars(money)) if cell["currency"] else None
            rows.append((*who, *what, *counts, cost, cell["currency"]))
    return sorted(rows, key=lambda row: list(map(str, row[:5])))


def as_csv(name: str, header: Row, rows: Iterable[Row]) -> StreamingHttpResponse:
    def line(row: Row) -> str:
        csv.writer(text := StringIO()).writerow(map(_as_text, row))
        return text.getvalue()

    return download(f"{name}.csv", "text/csv; charset=utf-8", map(line, chain([header], rows)))


def as_json(name: str, header: Sequence[str], rows: Iterable[Row]) -> StreamingHttpResponse:
    items = (
        ("," if n else "") + json.dumps(dict(zip(header, row, strict=True))) + "\n"
        for n, row in enumerate(rows)
    )
    return download(
        f"{name}.json", "application/json", chain(['{"items": [\n'], items, ['], "next": null}\n'])
    )


def _unless_erased(column: str) -> Case:
    return Case(When(session__erased_at=None, then=F(column)), default=Value(""))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return f"'{cell}" if cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r") else cell


def download(filename: str, content_type: str, pieces: Iterator[str]) -> StreamingHttpResponse:
    def next_chunk() -> str:
        try:
            return "".join(islice(pieces, ROWS_AT_ONCE))
        finally:
            step_aside()  # The client may take minutes to read it.

    # Under ASGI, Django would read an ordinary iterator to its end before sending a byte.
    async def chunks() -> AsyncIterator[str]:
        while chunk := await sync_to_async(next_chunk)():
            yield chunk

    disposition = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingHttpResponse(chunks(), content_type=content_type, headers=disposition)
