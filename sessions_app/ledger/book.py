"""One transaction's writes to the ledger. Every change to a row changes its session's totals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal

from django.db.models import Max, Q, QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.database import Table, Texts, columns_of
from sessions_app.ingest.session_set import SessionSet
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Request, Session, Turn
from sessions_app.models.ledger import Usage
from ullage import events

_KEYS_PER_QUERY = 2_000


class Book:
    def __init__(self, sessions: SessionSet, pricing: Pricing) -> None:
        self.affected: set[int] = set()
        """Sessions whose requests or relatives changed."""
        self.regrouped: set[int] = set()
        """Sessions for which another of their accounts may now be the one that counts."""
        self.earliest: dict[int, datetime] = {}
        """For each user, the oldest time at which their usage changed."""
        self.tallies = Tallies()
        self._sessions = sessions
        self._pricing = pricing
        self._by_pk: dict[int, Request] = {}
        self._by_key: dict[tuple[int, str], Request] = {}
        self._by_second_key: dict[tuple[int, str], Request] = {}
        self._restored_until: dict[int, datetime | None] = {}
        self._unsaved: dict[int, Request] = {}
        self._notes: defaultdict[type[Usage], list[Usage]] = defaultdict(list)

    def load(self, arrivals: Iterable[tuple[int, events.Event]]) -> None:
        """Read every row that these users' events name, before any is applied."""
        keys: defaultdict[int, list[str]] = defaultdict(list)
        for user_id, event in arrivals:
            keys[user_id] += filter(None, _keys_in(event))
        for user_id, wanted in keys.items():
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                some = Texts(wanted[start : start + _KEYS_PER_QUERY])
                theirs = Request.objects.filter(user=user_id)
                self.held(theirs.filter(key__among=some))
                self.held(theirs.exclude(second_key="").filter(second_key__among=some))

    def find(self, user_id: int, key: str) -> Request | None:
        return self._by_key.get((user_id, key)) or self._by_second_key.get((user_id, key))

    def report(self, session: Session, call: events.Request, at: datetime) -> tuple[Request, bool]:
        """The request's row, and whether this is the first live report of it."""
        known_by_own_id = (user_id := session.user_id, call.request) in self._by_key
        row = self._known(user_id, call)
        if row is None and call.provisional and self._has_restored_since(session.user_id, at):
            saved_later = Request.objects.filter(user=session.user_id, restored=True, at__gte=at)
            row = self._same_size(saved_later, call, prefer=session)
            if row:
                row.second_key = call.request
        if row is None:
            row = self._new(session, call, at, context=call.context, provisional=call.provisional)
            return row, True

        # The session that made it is one that reports it live, and not a copy of that one.
        first_report = row.restored or self._was_copied(row, session, call)
        # The agent's records know a request's session and time better than a log of its HTTP id.
        first_report |= call.secondhand and not known_by_own_id and row.key == call.request
        if not first_report and row.session_id == session.pk and _adds_nothing(row, call):
            return row, False
        with self._editing(row):
            _raise_to(row, call)
            if first_report:
                self._place(row, session)
                row.at, row.context, row.restored = at, call.context, False
                row.model = call.model or row.model or _model_of(session)
            elif row.session_id != session.pk:
                row.also_reported_by = row.also_reported_by or session.pk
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
            self._restored_until[session.user_id] = datetime.max.replace(tzinfo=UTC)
            return self._new(session, call, at, restored=True, named=named)
        with self._editing(row):
            if row.provisional and row.key != call.request:
                row.key, row.second_key, row.provisional = call.request, row.key, False
            _raise_to(row, call)
            row.named |= named
            row.at = min(row.at, at) if row.restored else row.at
        return row

    def withdraw(self, row: Request) -> None:
        """Take out a row that turns out to repeat others, or to be another session's."""
        self._count(row, sign=-1)
        self._unsaved.pop(id(row), None)
        del self._by_key[row.user_id, row.key]
        self._by_second_key.pop((row.user_id, row.second_key), None)
        if row.pk:
            row.delete()

    def regroup(self, session: Session) -> None:
        """Its family has changed, so whatever is derived from that is judged again."""
        self.regrouped.add(session.pk)
        self.affected.add(session.pk)
        self._changed_at(session.user_id, session.created_at)

    def cede_to_origins(self, fork: Session) -> None:
        """Copied history that a fork reported before it was known to be a fork."""
        if fork.totals.rows.requests:
            self.flush()
            origins = {origin.pk: origin for origin in self._sessions.origins_of(fork)}
            for row in self.held(fork.requests.filter(also_reported_by__in=origins).order_by("pk")):
                with self._editing(row):
                    self._place(row, origins[row.also_reported_by or 0])
                    row.also_reported_by = None

    def fill_in_labels(self, session: Session) -> None:
        """Rows that came before their session's `open` get its labels once those are known."""
        totals = session.totals
        if not (totals.rows.requests or totals.turns.requests or session.meter.costs):
            return
        self.flush()
        labels = _labels(session)
        blank = Q(*((name, "") for name, value in labels.items() if value), _connector=Q.OR)
        for row in self.held(session.requests.filter(blank, restored=False)):
            with self._editing(row):
                _fill(row, labels)
        for other in (*session.turns.filter(blank), *session.charges.filter(blank)):
            self.tallies.count(other, sign=-1)
            _fill(other, labels)
            self.tallies.count(other)
            other.save()

    def reprice(self, rows: QuerySet[Request]) -> None:
        self.flush()
        for row in self.held(rows):
            with self._editing(row):
                pass

    def count_turn(self, session: Session, usage: events.TurnUsage, at: datetime) -> None:
        turn = Turn(lower_bound=usage.lower_bound, counted=session.totals.turns_counted)
        turn.set_counts(Counts.of(usage))
        if session.totals.turns_counted == bool(session.totals.rows.requests):
            self.regrouped.add(session.pk)
        session.totals.count_turn(turn.counts, turn.lower_bound)
        self._note(turn, session, at)

    def charge(self, session: Session, amount: Decimal, currency: str, at: datetime) -> None:
        counted = session.totals.charges_counted
        self._note(Charge(amount=str(amount), currency=currency, counted=counted), session, at)

    def held(self, rows: QuerySet[Request]) -> list[Request]:
        """These rows, each as the one object that this transaction has for it."""
        kept = [self._by_pk.setdefault(row.pk, row) for row in rows]
        for row in kept:
            self._index(row)
        return kept

    def flush(self, *, last: bool = False) -> None:
        """Write the rows so far. Unless it is the `last` time, new rows need to learn their ids."""
        new = [row for row in self._unsaved.values() if not row.id]
        if changed := [row for row in self._unsaved.values() if row.id]:
            table = Table(Request, [*columns_of(Request, without=["id"]), "id"])
            table.update(map(table.values_of, changed))
        if last:
            _insert(new)
        else:
            self._by_pk.update((row.pk, row) for row in Request.objects.bulk_create(new))
        for rows in self._notes.values():
            _insert(rows)
        self._unsaved.clear()
        self._notes.clear()

    def _note(self, row: Turn | Charge, session: Session, at: datetime) -> None:
        row.user_id, row.session_id, row.at = session.user_id, session.pk, at
        _fill(row, _labels(session))
        self.tallies.count(row)
        self._notes[type(row)].append(row)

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
        self.withdraw(twin)
        if twin.second_key:
            self._by_second_key[user_id, twin.second_key] = row
        with self._editing(row):
            row.set_counts(row.counts.highest(twin.counts))
            row.second_key, row.model = twin.key, row.model or twin.model
        return row

    def _was_copied(self, row: Request, session: Session, call: events.Request) -> bool:
        """Whether the row's holder only repeated what `session` did."""
        holder = self._sessions.one(row.session_id)
        # A subagent's records may begin with a copy of its parent's.
        return session in self._sessions.origins_of(holder) or (
            call.secondhand and session in self._sessions.parents_of(holder)
        )

    def _has_restored_since(self, user_id: int, at: datetime) -> bool:
        """A call made after a run was saved cannot be in it, which spares live calls a search."""
        if user_id not in self._restored_until:
            restored = Request.objects.filter(user=user_id, restored=True)
            self._restored_until[user_id] = restored.aggregate(newest=Max("at"))["newest"]
        newest = self._restored_until[user_id]
        return newest is not None and at <= newest

    def _same_size(
        self, rows: QuerySet[Request], call: events.ModelCall, prefer: Session | None = None
    ) -> Request | None:
        """Where one side has no real id, a request can be recognised only by its counts."""
        self.flush()
        same = rows.filter(input=call.input, output=call.output, cache_read=call.cache_read or 0)
        alike = self.held(same.order_by("pk")[:100])
        own = [row for row in alike if prefer and row.session_id == prefer.pk]
        return next(iter(own or alike), None)

    def _new(
        self, session: Session, call: events.ModelCall, at: datetime, **flags: bool
    ) -> Request:
        # A saved run that names no model may have used any.
        model = call.model or ("" if flags.get("restored") else _model_of(session))
        row = Request.blank(
            user_id=session.user_id,
            at=at,
            model=model,
            key=call.request,
            second_key=call.http_request or "",
            lower_bound=call.lower_bound,
            requests=1,
            input=call.input,
            output=call.output,
            cache_read=call.cache_read or 0,
            cache_write=call.cache_write or 0,
            reasoning=call.reasoning or 0,
            **flags,
        )
        self._place(row, session)
        self._enter(row)
        return row

    def _place(self, row: Request, session: Session) -> None:
        session.last_position += 1
        # Past the foreign key's descriptor, which would cost more than the rest of this.
        vars(row).update(session_id=session.id, position=session.last_position)
        meter = session.meter
        row.provider, row.project, row.agent = meter.provider, meter.project, meter.agent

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
        totals = session.totals
        totals.count_row(row.counts, row.model, row.cost, sign=sign, partial=row.lower_bound)
        self._changed_at(row.user_id, row.at)
        # Its first row or its first priced row has come, or the last has gone.
        count, edge = totals.rows.requests, max(sign, 0)
        if count == edge or (
            row.cost is not None and count - sum(totals.unpriced.values()) == edge
        ):
            self.regrouped.add(session.id)
        self.tallies.count(row, sign)
        self._sessions.touch(session)
        self.affected.add(session.id)

    def _changed_at(self, user_id: int, at: datetime) -> None:
        if user_id not in self.earliest or at < self.earliest[user_id]:
            self.earliest[user_id] = at

    def _index(self, row: Request) -> None:
        self._by_key[row.user_id, row.key] = row
        if row.second_key:
            self._by_second_key[row.user_id, row.second_key] = row


def _adds_nothing(row: Request, call: events.Request) -> bool:
    same = (row.counts, row.lower_bound) == (Counts.of(call), call.lower_bound)
    return (
        same
        and bool(row.model)
        and bool(row.second_key or not call.http_request)
        and not call.provisional
    )


def _raise_to(row: Request, call: events.ModelCall) -> None:
    row.set_counts(row.counts.highest(Counts.of(call)))
    row.lower_bound &= call.lower_bound
    row.model = row.model or call.model or ""
    row.second_key = row.second_key or call.http_request or ""


def _model_of(session: Session) -> str:
    return session.meter.resolved_model or session.meter.served_name


def _labels(session: Session) -> dict[str, str]:
    meter = session.meter
    named = {"provider": meter.provider, "project": meter.project, "agent": meter.agent}
    return {**named, "model": _model_of(session)}


def _fill(row: Usage, labels: dict[str, str]) -> None:
    for name, value in labels.items():
        setattr(row, name, getattr(row, name) or value)


def _insert(rows: Sequence[Usage]) -> None:
    if rows:
        table = Table(type(rows[0]), columns_of(type(rows[0]), without=["id"]))
        table.insert(map(table.values_of, rows))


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
