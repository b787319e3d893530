"""One transaction's work: runs transitions, carries out their effects and saves the result."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sessions_app.alerts.alarms import Alarms
from sessions_app.core import signals
from sessions_app.core.meter import Compacted, Meter
from sessions_app.core.signals import Effect, Signal
from sessions_app.core.transition import transition
from sessions_app.database import Table
from sessions_app.ingest import compactions
from sessions_app.ingest.session_set import Kept, SessionSet
from sessions_app.ledger import claims, counters, precedence
from sessions_app.ledger.book import Book
from sessions_app.ledger.pricing import Pricing
from sessions_app.limits.lookup import Lookup
from sessions_app.models import Correction, Event, Session

Subject = tuple[int, str]
"""The registered provider's id, and the model, that a correction is about."""


@dataclass(slots=True)
class Changes:
    """What a committed transaction touched."""

    users: set[int] = field(default_factory=set)
    limits: bool = False
    wants_probe: bool = False
    alerts: bool = False


class HistoryRow(NamedTuple):
    """An `Event`, without the cost of a model instance."""

    session_id: int
    key: str
    at: datetime
    type: str
    data: str
    used: int | None
    limit: int | None
    mark: str


class Batch:
    def __init__(self, now: datetime, kept: Kept | None = None) -> None:
        self.now = now
        self.sessions = SessionSet(kept)
        self.limits = Lookup(now, self.sessions.loaded)
        self.book = Book(self.sessions, Pricing(self.limits.provider_named))
        self.alarms = Alarms(now)
        self.changes = Changes()
        self.history: list[HistoryRow] = []
        self.event_keys: set[str] = set()
        """Those of the events in hand that are stored, or about to be."""
        self.emptied: set[int] = set()
        """Stand-in sessions, to be deleted if they end up with no requests."""
        self._corrections: list[Correction] = []

    def signal(self, session: Session, signal: Signal, subject: Subject | None = None) -> None:
        meter, effects = transition(session.meter, signal, self.now)
        self.adopt(session, meter, effects, self.now, subject)

    def adopt(
        self,
        session: Session,
        meter: Meter,
        effects: list[Effect],
        at: datetime,
        subject: Subject | None = None,
    ) -> None:
        """Take a transition's result."""
        if meter.costs and not session.meter.costs:
            self.book.regrouped.add(session.id)
        session.meter = meter
        self.sessions.touch(session)
        for effect in effects:
            match effect:
                case signals.ModelInUse():
                    self.limits.note_use(session)
                case signals.LookUp():
                    self.signal(session, signals.LookedUp(self.limits.resolve(session)))
                case signals.Remember(size):
                    self.limits.remember(session, size)
                case signals.Charged(amount, currency):
                    self.book.charge(session, amount, currency, at)
                case Compacted():
                    compactions.record(session, effect, at)
                case signals.Verdict():
                    self._record(session, effect, at, subject)

    def save(self) -> Changes:
        book = self.book
        book.flush(last=True)
        for session in self.sessions.touched():
            self.alarms.watch_limit(session)
        self.alarms.save()
        self.changes.alerts |= bool(self.alarms.raised)
        saved = self.sessions.save()
        # These are judged from the rows and family links just saved.
        claims.settle(book.affected, self.sessions, book.tallies)
        counters.settle(book.affected, book.earliest, self.sessions, book.tallies)
        precedence.settle(book.regrouped, self.sessions, book.tallies)
        saved += self.sessions.save()
        book.tallies.add_to_stored()
        Table(Event, HistoryRow._fields).insert(self.history)
        Correction.objects.bulk_create(self._corrections)
        self.changes.wants_probe |= self.limits.save()
        self.changes.users |= {session.user_id for session in saved}
        if self.emptied:
            Session.objects.filter(pk__in=self.emptied, requests=None).delete()
        return self.changes

    def _record(
        self, session: Session, verdict: signals.Verdict, at: datetime, subject: Subject | None
    ) -> None:
        provider_id, model = subject or (None, "")
        self._corrections.append(
            Correction(
                session=session,
                at=at,
                tokens=verdict.tokens,
                replaced=verdict.replaced,
                origin=verdict.origin,
                outcome=verdict.outcome,
                reason=verdict.reason or "",
                provider_id=provider_id,
                model=model,
            )
        )
