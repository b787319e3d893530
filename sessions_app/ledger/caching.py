"""How one context used the provider's cache: what it missed, and what is there now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sessions_app.core.cache_misses import AN_HOUR, NOT_WASTE, CacheUse, missed
from sessions_app.core.input_costs import InputCosts
from sessions_app.core.ledger import Counts
from sessions_app.ledger.composition import Moment, Timeline
from sessions_app.ledger.labels import Labels
from sessions_app.ledger.pricing import Pricing
from sessions_app.models import Request


@dataclass(frozen=True, slots=True)
class Miss:
    at: datetime
    request: str
    tokens: int
    cause: str
    cost: int | None
    pause: float
    """Seconds from the start of the request before."""
    labels: Labels

    @property
    def is_waste(self) -> bool:
        return self.cause != NOT_WASTE


@dataclass(frozen=True, slots=True)
class Warmth:
    until: datetime
    life: int
    warm_cost: int | None
    """Of sending the context again before then."""
    cold_cost: int | None


class Caching:
    def __init__(self, timeline: Timeline, pricing: Pricing) -> None:
        self._timeline, self._pricing = timeline, pricing
        self._uses = list(_uses(timeline.requests))

    def misses(self) -> Iterator[Miss]:
        by_id: dict[str, CacheUse] = {}
        earlier: tuple[Request, CacheUse] | None = None
        for moment, row, use in self._uses:
            change = moment.step.contents
            if earlier and moment.is_own:
                rewound_to = by_id.get(change.follows or "")
                before = rewound_to or earlier[1]
                fell = not rewound_to and self._timeline.fell_between(earlier[0].at, row.at)
                # What is replaced without making room, such as a system prompt, is no compaction.
                made_room = use.input < before.input and (change.afresh or change.cleared or fell)
                is_summarised = any(item.category == "summary" for item in change.items or ())
                compacted = bool(made_room or is_summarised)
                if found := missed(before, use, compacted=compacted):
                    costs = input_costs(row, self._pricing)
                    cost = costs.of_missing(found[0]) if costs else None
                    pause = (use.started_at - before.started_at).total_seconds()
                    yield Miss(row.at, row.key, *found, cost, max(pause, 0), Labels.of(row))
            by_id.update(dict.fromkeys(moment.step.ids, use))
            earlier = row, use

    def warmth(self) -> Warmth | None:
        """None unless the life is known, and the next request would read what the last one left."""
        if not self._uses:
            return None
        moment, row, use = self._uses[-1]
        if not (use.life and use.expires_at and use.left) or self._timeline.changed_since(row.at):
            return None
        fill, rates = moment.step.input + moment.step.output, self._pricing.rates(row)

        def cost_of_reading(read: int) -> int | None:
            written = (fill - read) * use.reports_writes
            counts = Counts(input=fill, cache_read=read, cache_write=written)
            costs = rates and InputCosts.of(rates, counts, written * (use.life == AN_HOUR), fill)
            return costs.of_first(fill) if costs else None

        return Warmth(use.expires_at, use.life, cost_of_reading(use.left), cost_of_reading(0))


def input_costs(row: Request, pricing: Pricing) -> InputCosts | None:
    if (rates := pricing.rates(row)) is None:
        return None
    return InputCosts.of(rates, row.counts, row.cache_write_1h, row.fill or row.input)


def _uses(moments: Sequence[Moment]) -> Iterator[tuple[Moment, Request, CacheUse]]:
    rows = [(moment, moment.request) for moment in moments if moment.request]
    # A server that never reports a cache has none to miss, as far as can be told.
    reading = {(row.provider, row.model) for _, row in rows if row.cache_read}
    writing = {(row.provider, row.model) for _, row in rows if row.cache_write}
    lives: dict[tuple[str, str], int | None] = {}
    for moment, row in rows:
        server, size = (row.provider, row.model), moment.step.input
        left = row.cache_read + row.cache_write if server in writing else size * (server in reading)
        if row.cache_life or row.cache_write:  # One that only reads renews the entry as it is.
            is_for_an_hour = 2 * row.cache_write_1h > row.cache_write
            lives[server] = row.cache_life or (AN_HOUR if is_for_an_hour else None)
        use = CacheUse(
            started_at=min(row.started_at or row.at, row.at),
            model=row.model,
            input=size if server in reading or server in writing else 0,
            read=row.cache_read,
            left=min(left, size),
            life=lives.get(server),
            reports_writes=server in writing,
            stated_cause=row.miss_cause,
        )
        yield moment, row, use
