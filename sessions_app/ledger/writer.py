"""One job's writes to the ledger, gathered until `save`."""

from datetime import datetime
from decimal import Decimal

from django.db.models import Q, QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.db.bulk import insert_all
from sessions_app.ledger.labels import fill_blanks, labels_of
from sessions_app.ledger.matching import RequestMatcher
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.request_rows import RequestRows
from sessions_app.ledger.totals import RunningTotals
from sessions_app.limits.lookup import ProviderNames
from sessions_app.models import Charge, Request, Session, Turn
from sessions_app.models.session_set import SessionSet
from ullage import events


class LedgerWriter:
    def __init__(self, sessions: SessionSet, pricing: Pricing | None = None) -> None:
        self.totals = RunningTotals(sessions)
        self.rows = RequestRows(self.totals, pricing or Pricing(ProviderNames().find))
        self.requests = RequestMatcher(sessions, self.rows)
        self._turns: list[Turn] = []
        self._charges: list[Charge] = []

    def count_turn(self, session: Session, usage: events.TurnUsage, at: datetime) -> None:
        turn = Turn(lower_bound=usage.lower_bound, counted=session.totals.turns_counted)
        turn.set_counts(Counts.of(usage))
        if session.totals.turns_counted == bool(session.totals.rows.requests):
            self.totals.regrouped.add(session.pk)
        session.totals.count_turn(turn.counts, turn.lower_bound)
        self._attach(turn, session, at)
        self._turns.append(turn)

    def charge(self, session: Session, amount: Decimal, currency: str, at: datetime) -> None:
        counted = session.totals.charges_counted
        charge = Charge(amount=str(amount), currency=currency, counted=counted)
        self._attach(charge, session, at)
        self._charges.append(charge)

    def fill_in_labels(self, session: Session) -> None:
        """Rows that came before their session's `open` get its labels once those are known."""
        totals, tallies = session.totals, self.totals.tallies
        if not (totals.rows.requests or totals.turns.requests or session.meter.costs):
            return
        self.flush()
        labels = labels_of(session)
        blank = Q(*((name, "") for name, value in labels.items() if value), _connector=Q.OR)
        for row in self.rows.held(session.requests.filter(blank, restored=False)):
            with self.rows.editing(row):
                fill_blanks(row, labels)
        for other in (*session.turns.filter(blank), *session.charges.filter(blank)):
            tallies.count(other, sign=-1)
            fill_blanks(other, labels)
            tallies.count(other)
            other.save()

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

    def _attach(self, row: Turn | Charge, session: Session, at: datetime) -> None:
        row.user_id, row.session_id, row.at = session.user_id, session.pk, at
        fill_blanks(row, labels_of(session))
        self.totals.tallies.count(row)
