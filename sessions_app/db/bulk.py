"""Finding and writing rows by the thousand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import CharField, Field, Lookup, Model

from sessions_app.db.postgresql import many_rows

_ROWS_PER_STATEMENT = 25
_MANY_FOR_POSTGRESQL = 4
_PASSED_AS_IS = ("Char", "Text", "Integer", "Auto", "Boolean", "Float", "ForeignKey")


@CharField.register_lookup
class Among(Lookup[Any]):
    """`in` for thousands of strings, without Django's work on each."""

    lookup_name = "among"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        values = self.rhs.texts or [None]
        return f"{column} IN ({', '.join(['%s'] * len(values))})", values


@dataclass(frozen=True, eq=False)
class Texts:
    """Hides a list from the ORM, which would look inside it for expressions."""

    texts: list[str]


class Table:
    """Writes with `executemany`, at several times the rate of `bulk_create`."""

    def __init__(
        self, model: type[Model], names: Sequence[str], alias: str = DEFAULT_DB_ALIAS
    ) -> None:
        self._database = connections[alias]
        self._name, self._columns, self.values_of, to_adapt = _layout(model, tuple(names))
        self._adapters = [(index, self._adapter(field)) for index, field in to_adapt]

    def insert(self, rows: Iterable[Sequence[Any]], *, adding_on: str | None = None) -> None:
        """With `adding_on`, a row that repeats that column adds to the columns after it."""
        target = f"INTO {self._name} ({', '.join(self._columns)}) VALUES"
        marks, ready = f"({', '.join(['%s'] * len(self._columns))})", self._adapted(rows)
        if adding_on:
            key = self._database.ops.quote_name(adding_on)
            added = self._columns[self._columns.index(key) + 1 :]
            marks += f" ON CONFLICT ({key}) DO UPDATE SET "
            marks += ", ".join(f"{c} = {self._name}.{c} + excluded.{c}" for c in added)
        elif self._database.vendor == "sqlite":
            whole = len(ready) - len(ready) % _ROWS_PER_STATEMENT
            self._insert_in_groups(target, ready[:whole])
            del ready[:whole]
        elif len(ready) >= _MANY_FOR_POSTGRESQL:
            many_rows.insert(self._database, self._name, self._columns, ready)
            return
        self._run(f"INSERT {target} {marks}", ready)

    def update(self, rows: Iterable[Sequence[Any]]) -> None:
        """The last column finds the row."""
        ready = self._adapted(rows)
        if len(ready) >= _MANY_FOR_POSTGRESQL and self._database.vendor == "postgresql":
            many_rows.update(self._database, self._name, self._columns, ready)
            return
        *changed, key = (f"{column} = %s" for column in self._columns)
        self._run(f"UPDATE {self._name} SET {', '.join(changed)} WHERE {key}", ready)

    def _insert_in_groups(self, target: str, rows: list[list[Any]]) -> None:
        """On SQLite, where each statement has a cost of its own, and so has each value."""
        if not rows:
            return
        marks, varying = [], list[tuple[Any, ...]]()
        for column in zip(*rows, strict=True):
            # Python takes ten times as long to pass one of these as to pass a number.
            is_slow = column[0] is None or type(column[0]) is bool
            if is_slow and varying and column.count(column[0]) == len(column):
                marks.append("NULL" if column[0] is None else f"{column[0]:d}")
            else:
                marks.append("%s")
                varying.append(column)
        values = list(chain.from_iterable(zip(*varying, strict=True)))
        size = _ROWS_PER_STATEMENT * len(varying)
        # `OR FAIL` spares it a journal, which is safe because an error ends the whole transaction.
        row = f"({', '.join(marks)})"
        sql = f"INSERT OR FAIL {target} {', '.join([row] * _ROWS_PER_STATEMENT)}"
        self._run(sql, [values[n : n + size] for n in range(0, len(values), size)])

    def _adapted(self, rows: Iterable[Sequence[Any]]) -> list[list[Any]]:
        ready = [list(row) for row in rows]
        for index, adapt in self._adapters:
            for row in ready:
                row[index] = adapt(row[index])
        return ready

    def _run(self, sql: str, rows: list[list[Any]]) -> None:
        if rows:
            with self._database.cursor() as cursor:
                cursor.executemany(sql, rows)

    def _adapter(self, field: "Field[Any, Any]") -> Callable[[Any], Any]:
        if field.get_internal_type() == "DateTimeField":
            return _sqlite_time if self._database.vendor == "sqlite" else lambda moment: moment
        return partial(field.get_db_prep_save, connection=self._database)


class _Layout(NamedTuple):
    name: str
    columns: list[str]
    values_of: Callable[[Model], Sequence[Any]]
    to_adapt: "list[tuple[int, Field[Any, Any]]]"


@cache
def _layout(model: type[Model], names: tuple[str, ...]) -> _Layout:
    """Both databases quote names alike."""
    fields = [_fields_of(model)[name] for name in names]
    pick = itemgetter(*names)  # Past the model's descriptors.
    return _Layout(
        f'"{model._meta.db_table}"',
        [f'"{field.column}"' for field in fields],
        lambda row: pick(row.__dict__),
        [
            (index, field)
            for index, field in enumerate(fields)
            if not any(kind in field.get_internal_type() for kind in _PASSED_AS_IS)
        ],
    )


@lru_cache(maxsize=8192)  # A request and its event share their time, and often a whole frame does.
def _sqlite_time(moment: datetime | None) -> str | None:
    """As Django stores it, at a third of the cost."""
    return None if moment is None else moment.astimezone(UTC).isoformat(" ")[:-6]


def insert_all(rows: Sequence[Model]) -> None:
    """New rows of one model, which do not learn their ids."""
    if rows:
        table = Table(type(rows[0]), columns_of(type(rows[0]), without=["id"]))
        table.insert(map(table.values_of, rows))


def columns_of(model: type[Model], *, without: Iterable[str] = ()) -> list[str]:
    return [name for name in _fields_of(model) if name not in without]


@cache
def _fields_of(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    return {field.attname: field for field in model._meta.concrete_fields}
