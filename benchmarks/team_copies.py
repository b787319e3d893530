"""One person's year as another's, in SQL, since the writer would take a quarter of an hour.

The copy is moved to other days, quarter-hours and projects, so it shares no tally with the first.
"""

from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Max, Model, Q

from benchmarks.workdays import PROJECTS
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import CacheMiss, Compaction, Event, Request, Session, ToolUse

_TIMES = ("at", "created_at", "updated_at", "finished_at", "warm_until")
_SESSION_IDS = ("session_id", "parent_id")


def copy_year(owner: int, heir: int, number: int) -> None:
    quarters = number % 7 * 96 + number // 5
    first = Session.objects.filter(user=owner).earliest("pk").pk
    shift = Session.objects.aggregate(last=Max("pk"))["last"] + 1 - first
    project = f"'project-' || ((substr(project, 9) + {number}) % {PROJECTS})"
    changed = {
        "user_id": str(heir),
        "project": project,
        "stored_meter": f"json_set(stored_meter, '$.project', {project})",
        **{name: f"{name} + {shift}" for name in _SESSION_IDS},
        **{
            name: f"datetime({name}, '-{quarters * 15} minutes') || substr({name}, 20)"
            for name in _TIMES
        },
    }
    year = f"SELECT id FROM sessions_app_session WHERE user_id = {owner} AND project != 'now'"
    with transaction.atomic():
        _copy(Session, f"id IN ({year})", changed | {"id": f"id + {shift}"})
        _copy(Event, f"session_id IN ({year})", changed | {"key": "''"})
        for table in (Request, ToolUse, CacheMiss, Compaction):
            _copy(table, f"session_id IN ({year})", changed)

        tallies = Tallies()
        for cell, figures in Tallies.stored(Q(user=owner) & ~Q(project="now")).filled():
            days_back = cell.quarter // 96 - (cell.quarter - quarters) // 96
            moved = cell._replace(
                user_id=heir,
                quarter=cell.quarter - quarters,
                day=cell.day - timedelta(days=days_back),
                project=f"project-{(int(cell.project[8:]) + number) % PROJECTS}",
            )
            tallies.cells[moved] = figures
        tallies.add_to_stored()


def _copy(table: type[Model], chosen: str, changed: dict[str, str]) -> None:
    name, columns = table._meta.db_table, [field.column or "" for field in table._meta.fields]
    values = ", ".join(({"id": "NULL"} | changed).get(one, f'"{one}"') for one in columns)
    listed = ", ".join(f'"{one}"' for one in columns)
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {name} ({listed}) SELECT {values} FROM {name} WHERE {chosen}")
