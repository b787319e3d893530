"""One transaction's writes to the ledger. Every change to a row changes its session's totals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal

from django.db.models import Q, QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.ingest.session_set import SessionSet
from sessions_app.ledger.pricing import Pricing
from sessions_app.models import Charge, Request, Session, Turn
from ullage import events

_KEYS_PER_QUERY = 2_000
_UPDATED = [field.name for field in Request._meta.concrete_fields if not field.primary_key]


class Book:
    def __init__(self, sessions: SessionSet, pricing: Pricing) -> None:
        self.affected: set[int] = set()
        """Sessions whose requests or relatives changed."""
        self._sessions = sessions
        self._pricing = pricing
        self._by_pk: dict[int, Request] = {}
        self._by_key: dict[tuple[int, str], Request] = {}
        self._by_second_key: dict[tuple[int, str], Request] = {}
        self._unsaved: dict[int, Request] = {}
        self._turns: list[Turn] = []
        self._charges: list[Charge] = []

    def load(self, arrivals: Iterable[tuple[int, events.Event]]) -> None:
        """Read every row that these users' events name, before any is applied."""
        keys: defaultdict[int, list[str]] = defaultdict(list)
        for user_id, event in arrivals:
            keys[user_id] += filter(None, _keys_in(event))
        for user_id, wanted in keys.items():
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                some = wanted[start : start + _KEYS_PER_QUERY]
                either = Q(user=user_id, key__in=some) | Q(user=user_id, second_key__in=some)
                self.held(Request.objects.filter(either))

    def find(self, user_id: int, key: str) -> Request | None:
        return self._by_key.get((user_id, key)) or self._by_second_key.get((user_id, key))

    def report(self, session: Session, call: events.Request, at: datetime) -> tuple[Request, bool]:
        """The request's row, and whether this is the first live report of it."""
        row = self._known(session.user_id, call)
        if row is None and call.provisional and session.totals.restored_rows:
            row = self._same_size(session.requests.filter(restored=True), call)
            if row:
                row.second_key = call.request
        if row is None:
            row = self._new(session, call, at, context=call.context, provisional=call.provisional)
            return row, True

        first_report = row.restored
        with self._editing(row):
            _raise_to(row, call)
            # The session that made it is one that reports it live, and not a fork of that one.
            if first_report or session in self._sessions.origins_of(
                self._sessions.one(row.session_id)
            ):
                self._place(row, session)
                row.at, row.context, row.restored = at, call.context, False
                row.model = call.model or row.model or _model_of(session)
        return row, first_report

    def restore(
        self, session: Session, call: events.ModelCall, at: datetime, *, named: bool
    ) -> Request:
        """Add a saved run's request if the ledger lacks it."""
        row = self._known(session.user_id, call)
        if row is None:
            unidentified = Request.objects.filter(user=session.user_id, provisional=True)
            row = self._same_size(unidentified, call, prefer=session)
        if row is None:
            return self._new(session, call, at, restored=True, named=named)
        with self._editing(row):
            if row.provisional and row.key != call.request:
                row.key, row.second_key, row.provisional = call.request, row.key, False
            _raise_to(row, call)
            row.named |= named
            row.at = min(row.at, at) if row.restored else row.at
        return row

    def name_model(self, session: Session) -> None:
        """Requests that came before their session's `open` get its model once that is known."""
        if not session.totals.rows.requests:
            return
        self.flush()
        for row in self.held(session.requests.filter(Q(model="") | Q(provider=""), restored=False)):
            with self._editing(row):
                row.model = row.model or session.meter.model
                row.provider = row.provider or session.meter.provider

    def reprice(self, rows: QuerySet[Request]) -> None:
        self.flush()
        for row in self.held(rows):
            with self._editing(row):
                pass

    def count_turn(self, session: Session, usage: events.TurnUsage, at: datetime) -> None:
        turn = Turn(session=session, at=at, lower_bound=usage.lower_bound, **_labels(session))
        turn.set_counts(Counts.of(usage))
        session.totals.count_turn(turn.counts, turn.lower_bound)
        self._turns.append(turn)

    def charge(self, session: Session, amount: Decimal, currency: str, at: datetime) -> None:
        money = {"amount": str(amount), "currency": currency}
        self._charges.append(Charge(session=session, at=at, **money, **_labels(session)))

    def held(self, rows: QuerySet[Request]) -> list[Request]:
        """These rows, each as the one object that this transaction has for it."""
        kept = [self._by_pk.setdefault(row.pk, row) for row in rows]
        for row in kept:
            self._index(row)
        return kept

    def flush(self) -> None:
        changed = [row for row in self._unsaved.values() if row.pk]
        new = [row for row in self._unsaved.values() if not row.pk]
        Request.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=_UPDATED
        )
        self._by_pk.update((row.pk, row) for row in Request.objects.bulk_create(new))
        Turn.objects.bulk_create(self._turns)
        Charge.objects.bulk_create(self._charges)
        self._unsaved, self._turns, self._charges = {}, [], []

    def _known(self, user_id: int, call: events.ModelCall) -> Request | None:
        row = self.find(user_id, call.request)
        # Only a row filed under the HTTP id itself: proxies give many requests the same one.
        twin = self._by_key.get((user_id, call.http_request or ""))
        if twin is None or twin is row:
            return row
        if row is None:
            with self._editing(twin):
                del self._by_key[user_id, twin.key]
                twin.key, twin.second_key = call.request, twin.key
            return twin
        # Two sources each knew one of its ids, and this one knows both.
        self._count(twin, sign=-1)
        self._unsaved.pop(id(twin), None)
        del self._by_key[user_id, twin.key]
        if twin.pk:
            twin.delete()
        with self._editing(row):
            row.set_counts(row.counts.highest(twin.counts))
            row.second_key, row.model = twin.key, row.model or twin.model
        return row

    def _same_size(
        self, rows: QuerySet[Request], call: events.ModelCall, prefer: Session | None = None
    ) -> Request | None:
        """Where one side has no real id, a request can be recognised only by its counts."""
        self.flush()
        alike = self.held(rows.filter(input=call.input, output=call.output).order_by("pk")[:100])
        own = [row for row in alike if prefer and row.session_id == prefer.pk]
        return next(iter(own or alike), None)

    def _new(
        self, session: Session, call: events.ModelCall, at: datetime, **flags: bool
    ) -> Request:
        row = Request(user_id=session.user_id, key=call.request, at=at, **flags)
        self._place(row, session)
        _raise_to(row, call)
        # A saved run that names no model may have used any.
        row.model = row.model or ("" if row.restored else _model_of(session))
        self._enter(row)
        return row

    def _place(self, row: Request, session: Session) -> None:
        session.last_position += 1
        row.session_id, row.position = session.pk, session.last_position
        row.provider = session.meter.provider

    @contextmanager
    def _editing(self, row: Request) -> Iterator[None]:
        self._count(row, sign=-1)
        yield
        self._enter(row)

    def _enter(self, row: Request) -> None:
        row.cost = self._pricing.cost(row)
        self._count(row, sign=1)
        self._index(row)
        self._unsaved[id(row)] = row

    def _count(self, row: Request, sign: int) -> None:
        session = self._sessions.one(row.session_id)
        session.totals.count_row(row.counts, row.model, row.cost, row.restored, sign=sign)
        self._sessions.touch(session)
        self.affected.add(session.pk)

    def _index(self, row: Request) -> None:
        self._by_key[row.user_id, row.key] = row
        if row.second_key:
            self._by_second_key[row.user_id, row.second_key] = row


def _raise_to(row: Request, call: events.ModelCall) -> None:
    row.set_counts(row.counts.highest(Counts.of(call)))
    row.model = row.model or call.model or ""
    row.second_key = row.second_key or call.http_request or ""


def _model_of(session: Session) -> str:
    return session.meter.resolved_model or session.meter.served_name


def _labels(session: Session) -> dict[str, str]:
    return {"provider": session.meter.provider, "model": _model_of(session)}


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
