"""Tallies become quarter-hourly, and compactions get rows of their own.

The rules are spelt out here, and not imported, so that later code cannot change this migration.
"""

import hashlib
import json
from collections import defaultdict
from datetime import UTC
from decimal import Decimal
from typing import Any

from django.db import migrations

COUNTS = ("requests", "input", "output", "cache_read", "cache_write", "reasoning")
LABELS = ("provider", "model", "project", "agent")


def share(table: str, row: dict[str, Any]) -> tuple[str, str, int]:
    """A row's kind, currency and money."""
    if table == "Request":
        kind = "partial " * row["lower_bound"] + ("unpriced" if row["cost"] is None else "priced")
        return kind, "" if row["cost"] is None else "USD", row["cost"] or 0
    if table == "Turn":
        return "partial turn" if row["lower_bound"] else "turn", "", 0
    if table == "Charge":
        return "reported", row["currency"], int(Decimal(row["amount"]) * 10**12)
    return "unattributed", "", 0


def recount_tallies(apps: Any, schema_editor: Any) -> None:
    alias, Tally = schema_editor.connection.alias, apps.get_model("sessions_app", "Tally")
    cells: defaultdict[tuple[Any, ...], list[int]] = defaultdict(lambda: [0] * 7)
    for table in ("Request", "Turn", "Claim", "Charge"):
        for row in apps.get_model("sessions_app", table).objects.using(alias).values().iterator():
            if row.get("counted", True):
                kind, currency, money = share(table, row)
                quarter = int(row["at"].timestamp()) // 900
                day, labels = row["at"].astimezone(UTC).date(), [row[n] for n in LABELS]
                cell = cells[row["user_id"], day, *labels, kind, currency, quarter]
                for index, figure in enumerate([*(row[n] for n in COUNTS), money]):
                    cell[index] += figure

    Tally.objects.using(alias).all().delete()
    names = ("user_id", "day", *LABELS, "kind", "currency", "quarter", *COUNTS, "coarse", "fine")
    tallies = (
        Tally(
            **dict(zip(names, (*cell, *figures[:-1], *divmod(figures[-1], 10**9)))),
            digest=hashlib.sha256("\0".join(map(str, cell)).encode()).hexdigest()[:32],
        )
        for cell, figures in cells.items()
        if any(figures)
    )
    Tally.objects.using(alias).bulk_create(tallies, batch_size=500)


def list_compactions(apps: Any, schema_editor: Any) -> None:
    alias, Compaction = schema_editor.connection.alias, apps.get_model("sessions_app", "Compaction")
    reported = apps.get_model("sessions_app", "Event").objects.using(alias).filter(type="compaction")
    rows = (
        Compaction(
            session_id=event.session_id,
            number=0,
            at=event.at,
            **{name: json.loads(event.data).get(name) for name in ("before", "after")},
        )
        for event in reported.order_by("pk")
    )
    Compaction.objects.using(alias).bulk_create(rows, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0003_attention_and_alerts")]
    operations = [migrations.RunPython(recount_tallies), migrations.RunPython(list_compactions)]
