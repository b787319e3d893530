"""The request rows of one transaction: each read once, priced and counted, and written in bulk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from sessions_app.db.bulk import Table, columns_of, insert_all
from sessions_app.db.prepared import in_batches, prepared
from sessions_app.ledger import removal
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.totals import RunningTotals
from sessions_app.models import Request
from ullage import events


class RequestRows:
    def __init__(self, totals: RunningTotals, pricing: Pricing) -> None:
        self._totals = totals
        self._pricing = pricing
        self._by_pk: dict[int, Request] = {}
        self._by_key: dict[tuple[int, str], Request] = {}
        self._by_second_key: dict[tuple[int, str], Request] = {}
        self._unsaved: dict[int, Request] = {}

    def load(self, arrivals: Iterable[tuple[int, events.Event]]) -> None:
        """Read every row that these users' events name, before any is applied."""
        keys: defaultdict[int, list[str]] = defaultdict(list)
        for user_id, event in arrivals:
            keys[user_id] += filter(None, _keys_in(event))
        for user_id, wanted in keys.items():
            for some in in_batches(wanted):
                self.held(_filed_under(user_id, some))
                self.held(_also_known_as(user_id, some))

    def held(self, rows: Iterable[Request]) -> list[Request]:
        """These rows, each as the one object that this transaction has for it."""
        found = list(rows)
        holders = self._totals.sessions.by_id({row.session_id for row in found})
        # A deleted session's row that is still to be removed must not pass for the same call.
        removal.remove([row for row in found if row.session_id not in holders])
        kept = [self._by_pk.setdefault(r.pk, r) for r in found if r.session_id in holders]
        for row in kept:
            self._index(row)
        return kept

    def find(self, user_id: int, key: str) -> Request | None:
        """By either of its keys, among those in hand."""
        return self._by_key.get((user_id, key)) or self._by_second_key.get((user_id, key))

    def filed_under(self, user_id: int, key: str) -> Request | None:
        """By its main key alone."""
        return self._by_key.get((user_id, key))

    def add(self, row: Request) -> None:
        row.cost = self._pricing.cost(row)
        if row.cost is not None:
            row.billed_by = None
        self._totals.count(row, sign=1)
        self._index(row)
        self._unsaved[id(row)] = row

    @contextmanager
    def editing(self, row: Request) -> Iterator[None]:
        """Every change to a row goes through here, so that the totals follow it."""
        self._totals.count(row, sign=-1)
        yield
        self.add(row)

    def refile(self, row: Request, key: str) -> None:
        """Its old key becomes its second."""
        with self.editing(row):
            row.second_key = row.key
            self.rename(row, key)

    def rename(self, row: Request, key: str) -> None:
        """While it is being edited."""
        del self._by_key[row.user_id, row.key]
        row.key = key

    def merge(self, twin: Request, into: Request) -> None:
        self.withdraw(twin)
        if twin.second_key:
            self._by_second_key[twin.user_id, twin.second_key] = into
        with self.editing(into):
            into.set_counts(into.counts.highest(twin.counts))
            into.second_key, into.model = twin.key, into.model or twin.model
            into.stated_cost = into.stated_cost or twin.stated_cost
            for name in ("contents", "started_at", "cache_life", "miss_cause"):
                setattr(into, name, getattr(into, name) or getattr(twin, name))

    def withdraw(self, row: Request) -> None:
        """Take out a row that turns out to repeat others, or to be another session's."""
        self._totals.count(row, sign=-1)
        self._unsaved.pop(id(row), None)
        del self._by_key[row.user_id, row.key]
        self._by_second_key.pop((row.user_id, row.second_key), None)
        if row.pk:
            row.delete()

    def flush(self, *, last: bool = False) -> None:
        """Write the rows so far. Unless it is the `last` time, new rows need to learn their ids."""
        new = [row for row in self._unsaved.values() if not row.id]
        if changed := [row for row in self._unsaved.values() if row.id]:
            table = Table(Request, [*columns_of(Request, without=["id"]), "id"])
            table.update(map(table.values_of, changed))
        if last:
            insert_all(new)
        else:
            self._by_pk.update((row.pk, row) for row in Request.objects.bulk_create(new))
        self._unsaved.clear()

    def _index(self, row: Request) -> None:
        self._by_key[row.user_id, row.key] = row
        if row.second_key:
            self._by_second_key[row.user_id, row.second_key] = row


@prepared
def _filed_under(user_id: int, keys: list[str]) -> QuerySet[Request]:
    return Request.objects.filter(user=user_id, key__in=keys)


@prepared
def _also_known_as(user_id: int, keys: list[str]) -> QuerySet[Request]:
    return Request.objects.filter(user=user_id, second_key__in=keys).exclude(second_key="")


def _keys_in(event: events.Event) -> list[str | None]:
    match event:
        case events.Request():
            return [event.request, event.http_request]
        case events.Aggregate():
            return [key for call in event.requests for key in (call.request, call.http_request)]
        case events.Open():
            return [event.forked_after]
        case _:
            return []
