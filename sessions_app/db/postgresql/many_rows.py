"""Many rows in one statement. With `executemany`, PostgreSQL parses and plans each row's own."""

from collections.abc import Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

Rows = Sequence[Sequence[Any]]


def insert(database: BaseDatabaseWrapper, table: str, columns: list[str], rows: Rows) -> None:
    with (
        database.cursor() as cursor,
        database.wrap_database_errors,
        cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


def update(database: BaseDatabaseWrapper, table: str, columns: list[str], rows: Rows) -> None:
    """The last column finds the row. Of two with the same key, the later counts."""
    *changed, key = columns
    marks = f"({', '.join(['%s'] * len(columns))})"
    # This first row matches nothing, and gives the literals below it their columns' types.
    types = f"({', '.join(f'(NULL::{table}).{column}' for column in columns)})"
    with database.cursor() as cursor, database.wrap_database_errors:
        latest = {row[-1]: row for row in rows}.values()
        values = ", ".join([types, *(cursor.mogrify(marks, row) for row in latest)])
        cursor.execute(
            f"UPDATE {table} SET {', '.join(f'{column} = given.{column}' for column in changed)}"
            f" FROM (VALUES {values}) AS given ({', '.join(columns)})"
            f" WHERE {table}.{key} = given.{key}"
        )
