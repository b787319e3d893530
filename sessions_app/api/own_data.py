"""Everything that the server holds of one user, as one download."""

import json
from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from ninja import Router

from sessions_app import models
from sessions_app.api import auth, export

router = Router(tags=["usage"], auth=auth.READ)

_OWNED: dict[Any, str] = {
    models.Session: "user",
    **dict.fromkeys(
        (models.Event, models.Compaction, models.Overflow, models.Correction, models.Budget),
        "session__user",
    ),
    **dict.fromkeys(
        (models.Request, models.Turn, models.Claim, models.Charge, models.DeletedRequest), "user"
    ),
    **dict.fromkeys((models.ToolUse, models.CacheMiss, models.Quota), "user"),
    **dict.fromkeys((models.QuotaWindow, models.QuotaReading), "quota__user"),
    **dict.fromkeys((models.Alert, models.OwnRules, models.AlertSchedule), "user"),
    **dict.fromkeys(
        (models.Token, models.Machine, models.Watcher, models.Identity, models.Membership), "user"
    ),
    **dict.fromkeys((models.Trace, models.DeletedSession), "user"),
    models.WindowEvidence: "session__user",
    models.Rejection: "token__user",
    models.Destination: "owner",
    models.AuditEntry: "owner_id",
}
_SECRET = {models.Token: "digest", models.Destination: "url"}
_JSON_AS_TEXT = ("data", "stored_meter", "stored_totals", "contents")


@router.get("/me/export")
def export_own_data(request: HttpRequest) -> StreamingHttpResponse:
    """One line of JSON for each stored row, with its `table`. Secrets are left out."""
    lines = (json.dumps(row, cls=DjangoJSONEncoder) + "\n" for row in _rows(auth.user_of(request)))
    return export.download("ullage-my-data.jsonl", "application/jsonl", lines)


def _rows(user: User) -> Iterator[dict[str, object]]:
    yield {"table": "user", "id": user.pk, "username": user.username, "email": user.email}
    for table, owner in _OWNED.items():
        for row in _in_pages(table.objects.filter(**{owner: user.pk})):
            row.pop(_SECRET.get(table, ""), None)
            parsed = {name: json.loads(row[name]) for name in _JSON_AS_TEXT if row.get(name)}
            yield {"table": table._meta.model_name, **row, **parsed}


def _in_pages(rows: QuerySet[Any]) -> Iterator[dict[str, Any]]:
    """No cursor stays open between pages."""
    last, key = 0, rows.model._meta.pk.attname
    while page := list(rows.filter(pk__gt=last).order_by("pk").values()[: export.ROWS_AT_ONCE]):
        last = page[-1][key]
        yield from page
