"""Apart from 0014, since PostgreSQL cannot change a table and its rows in one transaction."""

import unicodedata
from typing import Any

from django.db import migrations
from django.db.models import Case, Q, When


SEARCHED = (
    *("name", "source", "title", "chosen_title", "project"),
    *("branch", "agent", "provider", "model"),
)
AT_ONCE = 2_000


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().upper().replace("\u0307", "")


def fill_sessions(apps: Any, editor: Any) -> None:
    sessions = apps.get_model("sessions_app", "Session")._base_manager.using(
        editor.connection.alias
    )
    ranks = (
        (Q(state="waiting"), 0),
        (Q(state="closed"), 4),
        (Q(fill__gte=0.9), 1),
        (Q(disputed=True), 2),
    )
    sessions.update(urgency=Case(*(When(chosen, then=rank) for chosen, rank in ranks), default=3))
    last = 0
    while rows := list(
        sessions.filter(pk__gt=last).order_by("pk").values_list("pk", *SEARCHED)[:AT_ONCE]
    ):
        last = rows[-1][0]
        with editor.connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE sessions_app_session SET searched = %s WHERE id = %s",
                [(fold("\n".join(names)), pk) for pk, *names in rows],
            )


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0014_rollups_and_board_order")]

    operations = [
        migrations.RunPython(fill_sessions, migrations.RunPython.noop),
        # The server rolls these days up in the background.
        migrations.RunSQL(
            "INSERT INTO sessions_app_staleday (day, whose)"
            " SELECT DISTINCT quarter / 96, 0 FROM sessions_app_tally",
            "DELETE FROM sessions_app_staleday",
        ),
    ]
