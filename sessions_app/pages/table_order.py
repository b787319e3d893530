"""Sorting the usage page's tables by a column. They share one order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Row = TypeVar("Row")
_WORDS = ("name", "model")


@dataclass(frozen=True, slots=True)
class Order:
    column: str = ""
    descending: bool = True

    @classmethod
    def parse(cls, text: str) -> "Order":
        """`cost` rises, and `-cost` falls."""
        return cls(text.removeprefix("-"), text.startswith("-"))

    def __str__(self) -> str:
        return "-" * bool(self.descending and self.column) + self.column

    def among(self, columns: Iterable[str], usual: str) -> "Order":
        """A table that has no such column keeps its usual order."""
        return self if self.column in columns else Order(usual)

    def after_choosing(self, column: str) -> "Order":
        return Order(column, not self.descending if column == self.column else column not in _WORDS)

    def apply(self, rows: Iterable[Row], values: Mapping[str, Callable[[Row], Any]]) -> list[Row]:
        """Rows with no value come last either way."""
        value, listed = values[self.column], list(rows)
        known = [row for row in listed if value(row) is not None]
        known.sort(key=value, reverse=self.descending)
        return known + [row for row in listed if value(row) is None]
