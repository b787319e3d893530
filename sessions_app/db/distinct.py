from typing import Any

from django.db import connection
from django.db.models import CharField, QuerySet
from django.db.models.expressions import RawSQL


def distinct_names(rows: QuerySet[Any], column: str, most: int) -> list[str]:
    """Those that are not empty. With an index, it skips from each to the next, reading no more."""
    after = {f"{column}__gt": RawSQL("found.name", (), CharField())}
    following = rows.exclude(**{column: ""}).filter(**after).order_by(column)
    sql, parameters = following.values(column)[:1].query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH RECURSIVE found(name) AS (
                SELECT CAST('' AS TEXT)
                UNION ALL
                SELECT CAST(({sql}) AS TEXT) FROM found WHERE name IS NOT NULL
            ) SELECT name FROM found WHERE name > '' LIMIT {most:d}""",
            parameters,
        )
        return [name for (name,) in cursor.fetchall()]
