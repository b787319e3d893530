"""One job's writes to the ledger, gathered until `save`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal

from django.db.models import Q, QuerySet

from sessions_app.core.ledger import Counts, pico
from sessions_app.db.bulk import insert_all
from sessions_app.ledger.labels import fill_blanks, labels_of
from sessions_app.ledger.matching import RequestMatcher
from sessions_app.ledger.precedence import as_text
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.request_rows import RequestRows
from sessions_app.ledger.totals import RunningTotals
from sessions_app.models import Charge, Request, Session, Turn
from sessions_app.models.session_set import SessionSet
from ullage import events


class LedgerWriter:
    def __init__(self, sessions: SessionSet, pricing: Pricing | None = None) -> None:
        pricing = pricing or Pricing()
        self.totals = RunningTotals(sessions, pricing)
        self.rows = RequestRows(self.totals, pricing)
        self.requests = RequestMatcher(sessions, self.rows)
        self._turns: list[Turn] = []
        self._charges: list[Charge] = []

    def count_turn(self, session: Session, usage: events.TurnUsage, at: datetime) -> None:
        counts = Counts.of(usage)
        turn = Turn(lower_bound=usage.lower_bound, stated=counts.values())
        turn.used = session.meter.used or 0
        turn.set_counts(counts)
        self._attach(turn, session, at)
        self._turns.append(turn)

    def charge(
        self, session: Session, amount: Decimal, currency: str, at: datetime, **reading: object
    ) -> None:
        """`reading` has the row's other fields, such as the `counter` and `used` of the rise."""
        text = as_text(pico(amount))
        charge = Charge(amount=text, reported=text, currency=currency, **reading)
        charge.lower_bound = charge.after_opening
        self._attach(charge, session, at)
        self._charges.append(charge)

    def place_late_cost(self, session: Session, cost: events.Cost, used: int, at: datetime) -> None:
        """Splits the next rise. Events go through `writing.costs`, which knows restarts too."""
        self.flush()
        later = session.charges.filter(currency=cost.currency, at__gt=at).order_by("at").first()
        if not (later and later.counter):
            return
        rest = Decimal(later.counter) - cost.amount
        if 0 <= rest < (whole := Decimal(later.amount)):
            reading = {"counter": cost.amount, "used": used, "whole_session": later.whole_session}
            self.charge(session, whole - rest, cost.currency, at, **reading)
            with self._editing(later):
                later.amount = later.reported = as_text(pico(rest))
                later.counted, later.whole_session = bool(rest), False

    def withdraw(self, charge: Charge) -> None:
        self.totals.count(charge, -1)
        charge.delete()

    def relabel(self, row: Turn | Charge, provider: str, model: str) -> None:
        with self._editing(row):
            row.provider, row.model = provider, model

    def fill_in_labels(self, session: Session) -> None:
        """Rows that came before their session's `open` get its labels once those are known."""
        totals = session.totals
        if not (totals.rows.requests or totals.turn_reports or session.meter.costs):
            return
        self.flush()
        labels = labels_of(session)
        blank = Q(*((name, "") for name, value in labels.items() if value), _connector=Q.OR)
        for row in self.rows.held(session.requests.filter(blank, restored=False)):
            with self.rows.editing(row):
                fill_blanks(row, labels)
        others: list[Turn | Charge] = [*session.turns.filter(blank), *session.charges.filter(blank)]
        for other in others:
            with self._editing(other):
                fill_blanks(other, labels)

    def reprice(self, rows: QuerySet[Request]) -> None:
        self.flush()
        for row in self.rows.held(rows):
            with self.rows.editing(row):
                pass

    def flush(self, *, last: bool = False) -> None:
        """Write the rows so far, so that a query can find them."""
        self.rows.flush(last=last)
        insert_all(self._turns)
        insert_all(self._charges)
        self._turns, self._charges = [], []

    def save(self) -> None:
        """Called once, at the end."""
        self.flush(last=True)
        self.totals.save()

    @contextmanager
    def _editing(self, row: Turn | Charge) -> Iterator[None]:
        self.totals.count(row, -1)
        yield
        self.totals.count(row, 1)
        row.save()

    def _attach(self, row: Turn | Charge, session: Session, at: datetime) -> None:
        row.user_id, row.session_id, row.at = session.user_id, session.pk, at
        fill_blanks(row, labels_of(session))
        self.totals.count(row, 1)
