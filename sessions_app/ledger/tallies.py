"""Quarter-hourly sums of everything that reports add up, kept in step with the rows."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, date, datetime
from functools import lru_cache
from operator import add, itemgetter, sub
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from sessions_app.core.ledger import COUNT_NAMES
from sessions_app.db.bulk import Table, Texts
from sessions_app.models import Charge, Claim, Request, Tally, Turn
from sessions_app.models.ledger import Usage
from sessions_app.models.rollups import mark_stale

SPLIT = 10**9
"""Money is summed in two parts, since the whole could overflow the database's integers."""
SUMMED = (*COUNT_NAMES, "coarse", "fine")
QUARTER = 900
"""Seconds."""
_LABELS = itemgetter("user_id", "provider", "model", "project", "agent")
_NOTHING = (0,) * 7


class Cell(NamedTuple):
    user_id: int
    day: date
    provider: str
    model: str
    project: str
    agent: str
    kind: str
    currency: str
    quarter: int = 0


class Tallies:
    """Each cell's six counts, and its money in units of 10⁻¹²."""

    def __init__(self) -> None:
        self.cells: dict[Cell, tuple[int, ...]] = {}

    @classmethod
    def recounted(cls, wanted: Q) -> "Tallies":
        tallies = cls()
        for model in (Request, Turn, Claim, Charge):
            for row in model.objects.filter(wanted).iterator():
                tallies.count(row)
        return tallies

    @classmethod
    def stored(cls, wanted: Q) -> "Tallies":
        tallies = cls()
        for row in Tally.objects.filter(wanted).values_list(*Cell._fields, *SUMMED):
            *counts, coarse, fine = row[len(Cell._fields) :]
            tallies.cells[Cell(*row[: len(Cell._fields)])] = (*counts, rejoined(coarse, fine))
        return tallies

    def count(self, row: Usage, sign: int = 1) -> None:
        if (share := row.share()) is None:
            return
        kind, currency, money = share
        cell = _cell(_LABELS(row.__dict__), kind, currency, int(row.at.timestamp()) // QUARTER)
        figures = (*row.figures(), money)
        self.cells[cell] = tuple(
            map(add if sign > 0 else sub, self.cells.get(cell, _NOTHING), figures)
        )

    def filled(self) -> Iterator[tuple[Cell, tuple[int, ...]]]:
        return ((cell, figures) for cell, figures in self.cells.items() if any(figures))

    def add_to_stored(self) -> None:
        if not self.cells:
            return
        mark_stale((cell.user_id, cell.day) for cell, _ in self.filled())
        rows = (
            (*cell, _digest(cell), *figures[:-1], *divmod(figures[-1], SPLIT))
            for cell, figures in self.filled()
        )
        Table(Tally, [*Cell._fields, "digest", *SUMMED]).insert(rows, adding_on="digest")
        self.cells.clear()

    def take_from_stored(self, user_id: int) -> None:
        """Empty cells go, so that their labels do not outlive their sessions."""
        self.cells = {cell: tuple(-n for n in figures) for cell, figures in self.cells.items()}
        touched = Tally.objects.filter(digest__among=Texts(list(map(_digest, self.cells))))
        self.add_to_stored()
        delete_empty(touched.filter(user=user_id))


def delete_empty(among: QuerySet[Tally]) -> None:
    unused = among.filter(requests=0, input=0, output=0)
    unused.filter(coarse=-F("fine") / SPLIT, fine=F("fine") / SPLIT * SPLIT).delete()


def rejoined(coarse: int, fine: int) -> int:
    """PostgreSQL sums whole numbers to decimals."""
    return int(coarse) * SPLIT + int(fine)


@lru_cache(maxsize=1024)
def _cell(labels: tuple[int, str, str, str, str], kind: str, currency: str, quarter: int) -> Cell:
    day = datetime.fromtimestamp(quarter * QUARTER, UTC).date()
    return Cell(labels[0], day, *labels[1:], kind, currency, quarter)


def _digest(cell: Cell) -> str:
    # The labels together can be longer than PostgreSQL lets an index entry be.
    return hashlib.sha256("\0".join(map(str, cell)).encode()).hexdigest()[:32]
