"""Queries that run at every commit or push. The ORM takes ten times as long to build one as the
database takes to answer it, so each is built once:

    @prepared
    def states_of(user_id: int, names: set[str]) -> QuerySet[Session, tuple[str]]:
        return Session.objects.filter(user=user_id, name__in=names).values_list("state")

The function is given stand-ins for its arguments, so it may only pass them to lookups. It must read
no clock, and may select whole models or tuples, but nothing related or flat.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import wraps
from itertools import islice
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import CharField, DateTimeField, Field, IntegerField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.query import ModelIterable

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

_BATCH = 5_000
_FIELDS: "dict[type, Field[Any, Any]]" = {str: CharField(), datetime: DateTimeField()}


class _Slot(NamedTuple):
    place: int


def prepared(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Its arguments are whole numbers, strings, times, or collections of numbers or strings."""
    by_vendor: dict[str, _Statement] = {}

    @wraps(build)
    def run(*values: Arguments.args, **named: Arguments.kwargs) -> list[Row]:
        if named:
            raise TypeError("a prepared query takes its arguments by position")
        database = connections[DEFAULT_DB_ALIAS]
        if (statement := by_vendor.get(database.vendor)) is None:
            stand_ins: Any = [_stand_in(place, value) for place, value in enumerate(values)]
            statement = by_vendor[database.vendor] = _Statement(build(*stand_ins, **named))
        return statement.run(database, values)

    return run


def in_batches(values: Iterable[Row]) -> Iterator[list[Row]]:
    """For a collection that could have more values than a statement may."""
    remaining = iter(values)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _stand_in(place: int, value: object) -> RawSQL:
    return RawSQL(_mark(place), [_Slot(place)], _FIELDS.get(type(value), IntegerField()))


def _mark(place: int) -> str:
    return f"%s/*{place}*/"


class _Statement:
    def __init__(self, query: QuerySet[Any, Any]) -> None:
        self._compiler: Any = query.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = self._compiler.as_sql()
        columns = [column for column, _, _ in self._compiler.select]
        self._converters = self._compiler.get_converters(columns)
        self._model = query.model if query._iterable_class is ModelIterable else None
        self._names = [column.target.attname for column in columns] if self._model else []

    def run(self, database: Any, values: Sequence[Any]) -> list[Any]:
        sql, spread = self._sql, []
        for place, value in enumerate(values):
            if isinstance(value, datetime):
                spread.append([database.ops.adapt_datetimefield_value(value)])
            elif isinstance(value, Collection) and not isinstance(value, str):
                spread.append(list(value) or [None])
                sql = sql.replace(_mark(place), ", ".join(["%s"] * len(spread[-1])))
            else:
                spread.append([value])
        parameters = []
        for one in self._parameters:
            parameters += spread[one.place] if type(one) is _Slot else [one]
        with database.cursor() as cursor:
            cursor.execute(sql, parameters)
            rows: list[Any] = cursor.fetchall()
        if self._converters and rows:
            rows = list(map(tuple, self._compiler.apply_converters(rows, self._converters)))
        if model := self._model:
            return [model.from_db(DEFAULT_DB_ALIAS, self._names, row) for row in rows]
        return rows
