"""Applying senders' events: skip a repeat, call the type's handler, and keep the history."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sessions_app.core.effects import Superseded
from sessions_app.core.meter import Meter
from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models import Session
from sessions_app.models.session_set import SessionKey
from sessions_app.writing import erasing
from sessions_app.writing.admission import Admission
from sessions_app.writing.changes import MeterStep
from sessions_app.writing.handlers import HANDLERS
from sessions_app.writing.handlers.base import Arrival
from sessions_app.writing.history import History, HistoryRow, as_stored, key_of
from sessions_app.writing.late_labels import LateLabels
from sessions_app.writing.meters import MeterWriter
from sessions_app.writing.quotas import QuotaWriter
from sessions_app.writing.receipts import Receipts
from sessions_app.writing.submissions import Revoked, Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writers import Writers
from ullage.events import Event, InvalidEvent, Quota

_TICK = timedelta(microseconds=1)

Rejections = dict[int, str]
"""Why each rejected event was rejected, by its index in the submission."""


class EventApplier:
    def __init__(self, work: UnitOfWork) -> None:
        self._work, self._history = work, History()
        ledger = LedgerWriter(work.sessions)
        self.writers = Writers(work.sessions, MeterWriter(work), ledger, self._history)
        self._labels = LateLabels(self.writers)
        self._admission = Admission(work, self.writers)
        self._quotas = QuotaWriter(work)
        self._tokens: set[int] = set()
        self._receipts = Receipts(work)
        self._refused: set[int] = set()

    def apply(self, submissions: Sequence[Submission]) -> list[Rejections | Revoked]:
        self.load(submissions)
        results = [self.accept(submission) for submission in submissions]
        self._receipts.note(submissions, results)
        return results

    def load(self, submissions: Sequence[Submission]) -> None:
        """Check the tokens, and read what the events will need in a few queries."""
        offered = {submission.sender.token.pk for submission in submissions}
        self._tokens = self._receipts.admit(offered)

        allowed = [one for one in submissions if one.sender.token.pk in self._tokens]
        first_seen: dict[SessionKey, datetime] = {}
        for one in allowed:
            named = {""}  # A quota may name none.
            for event in one.events.values():
                if event.session not in named:
                    named.add(event.session)
                    first_seen.setdefault(one.key(event.session), one.time_of(event))
        self._admission.load(first_seen)

        pairs = [(one, event) for one in allowed for event in one.events.values()]
        in_hand = self._work.sessions.in_hand
        self._history.load(
            key_of(session, event)
            for one, event in pairs
            if event.id and (session := in_hand(one.key(event.session)))
        )
        self.writers.ledger.rows.load((one.user_id, event) for one, event in pairs)

    def accept(self, submission: Submission) -> Rejections | Revoked:
        """For a submission that has been loaded."""
        if submission.sender.token.pk not in self._tokens:
            return Revoked()
        rejected = {}
        # Events with no time of their own keep their order, by a microsecond each.
        tick = submission.arrived_at - len(submission.events) * _TICK
        for index, event in submission.events.items():
            tick += _TICK
            at = min(event.at or tick, submission.arrived_at)
            session = self._admit(submission, event, at) if event.session else None
            try:
                if isinstance(event, Quota):
                    self._quotas.take(event, at, submission, session)
                elif session:
                    self._apply(submission, session, event, at)
                    self._work.sessions.unused.discard(session.id)
            except InvalidEvent as error:
                self._refused.update([session.id] if session else ())
                rejected[index] = str(error)
        return rejected

    def save(self) -> None:
        """Called once, at the end."""
        if created_in_vain := self._refused & self._work.sessions.unused:
            self._work.sessions.delete(created_in_vain)
        self._history.save()  # The ledger reads from it where turns begin.
        self._labels.save()
        self.writers.ledger.save()
        self.writers.meters.save()
        self._quotas.save()

    def _admit(self, submission: Submission, event: Event, at: datetime) -> Session | None:
        if (admitted := self._admission.admit(event, at, submission)) is None:
            if erased := self._admission.kept_for_spend(event, at, submission):
                with suppress(InvalidEvent):
                    self._apply(submission, erased, erasing.stripped(event), at)
                self._work.sessions.unused.discard(erased.id)
            return None
        session, set_aside = admitted
        for earlier in set_aside:
            with suppress(InvalidEvent):
                self._apply(submission, session, *earlier)
        return session

    def _apply(self, submission: Submission, session: Session, event: Event, at: datetime) -> None:
        if self._history.holds(key := key_of(session, event)):
            return
        before, newest = session.meter, session.updated_at
        arrival = Arrival(submission, session, at, self._admission.deleted)
        applied = HANDLERS[event.type](event, arrival, self.writers)
        if applied is None:
            return
        self._labels.note(session, event, at, newest)

        meter, used, limit = session.meter, None, None
        if Superseded not in map(type, applied.effects):
            used, limit = meter.used, meter.limit.tokens
            self._work.changes.steps.append(MeterStep(session, meter, at))
        data, mark = as_stored(event, applied.also_store), applied.mark or _mark(before, meter)
        self._history.add(HistoryRow(session.id, key, at, event.type, data, used, limit, mark))


def _mark(before: Meter, after: Meter) -> str:
    if before.closed != after.closed:
        return "close" if after.closed else "resume"
    switched = before.model not in ("", after.model) or before.provider not in ("", after.provider)
    return "switch" if switched else ""
