"""What saved runs hold beyond the requests that the ledger can identify.

A saved run names its own requests by id. Its usage counter also holds those of nested runs that
have finished, with token counts but no id. They are unattributed until a request
with the same counts turns up in the run's family.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sessions_app.core.ledger import Counts, total


@dataclass(frozen=True, slots=True)
class Remainder:
    unnamed: dict[str, Counts] = field(default_factory=dict)
    """By size and by how many of that size came before, as in every checkpoint that holds them."""
    lump: Counts = field(default_factory=Counts)
    """What the totals hold that is not listed even without an id."""

    def __bool__(self) -> bool:
        return bool(self.unnamed or self.lump.tokens)


def remainder(
    named: Sequence[tuple[str, Counts]], entries: Sequence[Counts], totals: Counts
) -> Remainder:
    if not entries:
        return Remainder(lump=totals.beyond(total(counts for _, counts in named)))

    # What comes before the run's first request is another run's, on a shared counter. A counter
    # that was reset on resuming starts at a later request than the run does.
    sizes = [_size(counts) for _, counts in named]
    start = next((n for n, entry in enumerate(entries) if _size(entry) in sizes), None)
    unnamed = {}
    if start is not None:
        first = sizes.index(_size(entries[start]))
        spare = Counter(sizes[first:])
        for entry in entries[start:]:
            spare[size := _size(entry)] -= 1
            if spare[size] < 0 and entry.tokens:
                unnamed[f"{named[first][0]}:{entry.input}/{entry.output}#{-spare[size]}"] = entry
    return Remainder(unnamed, totals.beyond(total(entries)))


def unattributed(
    remainders: Sequence[Remainder],
    identified: Iterable[tuple[Counts, bool]],
    other_nested: Counts | None = None,
) -> list[Counts]:
    """Each claim's share, for the claims of one lineage, shortest first.

    `identified` are the family's requests that no saved run names, and whether each is nested.
    Those of a size that no claim lists may be left out, if the nested are in `other_nested`.
    """
    pool = list(identified)
    spare = Counter(_size(counts) for counts, _ in pool)
    placed: set[str] = set()
    shares = []
    for one in remainders:
        share = Counts()
        for place, entry in one.unnamed.items():
            if place not in placed:
                placed.add(place)
                if spare[_size(entry)]:
                    spare[_size(entry)] -= 1
                else:
                    share += entry
        shares.append(share)

    covered = other_nested or Counts()
    for counts, nested in pool:
        if nested and spare[_size(counts)]:
            spare[_size(counts)] -= 1
            covered += counts
    # Lumps cannot be told apart, so a later one adds only what it holds beyond the earlier.
    for index, one in enumerate(remainders):
        shares[index] += one.lump.beyond(covered)
        covered = covered.highest(one.lump)
    return shares


def _size(counts: Counts) -> tuple[int, int]:
    return counts.input, counts.output
