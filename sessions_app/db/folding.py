"""Comparing text without regard to case, in any script: `title__folded__contains=fold(word)`.

Django's `icontains` knows only ASCII on SQLite, and on PostgreSQL under the C locale.
"""

import unicodedata
from functools import cache
from typing import Any

from django.db import connections
from django.db.backends.signals import connection_created
from django.db.models import CharField, Transform
from django.dispatch import receiver

_DOT_ABOVE = "\u0307"
"""What is left over of a Turkish İ."""


def fold(text: str) -> str:
    """Not `casefold`, which PostgreSQL lacks. Lower and then upper joins ẞ, ß and ss as well."""
    return unicodedata.normalize("NFKC", text).lower().upper().replace(_DOT_ABOVE, "")


@CharField.register_lookup
class Folded(Transform):
    lookup_name = "folded"

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        text, params = compiler.compile(self.lhs)
        # Each call into Python waits for the interpreter, and most names need none.
        is_ascii = f"length({text}) = length(CAST({text} AS BLOB))"
        return f"CASE WHEN {is_ascii} THEN upper({text}) ELSE fold({text}) END", [*params] * 4

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        text, params = compiler.compile(self.lhs)
        if not _has_icu(connection.alias):
            return f"upper({text})", params
        cased = f'upper(lower(normalize({text}, NFKC) COLLATE "und-x-icu"))'
        return f"replace({cased}, %s, '')", [*params, _DOT_ABOVE]


@cache
def _has_icu(alias: str) -> bool:
    with connections[alias].cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_collation"
            " WHERE collname = 'und-x-icu' AND current_setting('server_encoding') = 'UTF8'"
        )
        return cursor.fetchone() is not None


@receiver(connection_created)
def _teach_sqlite(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("fold", 1, fold, deterministic=True)
