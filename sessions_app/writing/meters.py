"""Giving a session its new meter, and doing what the transition asked about its limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from sessions_app.core.agents import canonical
from sessions_app.core.effects import (
    CompactedItself,
    Effect,
    Forget,
    LookUp,
    ModelInUse,
    NotCompacted,
    Remember,
    Verdict,
    WindowShown,
)
from sessions_app.core.ladder import Facts
from sessions_app.core.meter import Compacted, Meter, Overflowed
from sessions_app.core.server_events import Correction, LookedUp, ServerEvent
from sessions_app.core.transition import transition
from sessions_app.limits.lookup import Lookup
from sessions_app.limits.points import Points, owner_of
from sessions_app.models import Session
from sessions_app.models.sessions import RECENT
from sessions_app.writing import compactions, overflows
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.verdicts import Subject as Subject
from sessions_app.writing.verdicts import Verdicts

_MARGIN = timedelta(minutes=1)
"""A session that fell silent while its event was being written may have missed a change too."""


class MeterWriter:
    """One job's changes to meters, gathered until `save`."""

    def __init__(self, work: UnitOfWork) -> None:
        self.limits = Lookup(work.now, work.sessions.loaded)
        self._work = work
        self._verdicts = Verdicts(self.limits)
        self._silent_before = work.now - RECENT

    def tell(self, session: Session, event: ServerEvent, subject: Subject | None = None) -> None:
        meter, effects = transition(session.meter, event, self._work.now)
        self.adopt(session, meter, effects, self._work.now, subject)

    def adopt(
        self,
        session: Session,
        meter: Meter,
        effects: list[Effect],
        at: datetime,
        subject: Subject | None = None,
    ) -> None:
        """Take a transition's result."""
        self._verdicts.watch(session, meter, at)
        session.meter = meter
        self._work.sessions.touch(session)
        for effect in effects:
            match effect:
                case ModelInUse():
                    self.limits.note_use(session)
                case LookUp():
                    self.tell(session, LookedUp(self.limits.resolve(session)))
                case Remember(size):
                    self.limits.remember(session, size, at)
                case Forget(size):
                    self.limits.forget(session, size, at)
                case CompactedItself(window, fill):
                    self._give(session, self.limits.points.learn(session, window, fill, at))
                case WindowShown():
                    self.limits.windows.learn(session, effect, at)
                case Compacted():
                    compactions.record(session, effect, at)
                case NotCompacted(number):
                    compactions.withdraw(session, number)
                case Overflowed():
                    overflows.record(session, effect)
                case Verdict():
                    self._verdicts.add(session, effect, at, subject)

    def correct(self, session: Session, facts: Facts) -> None:
        own = session.meter.sender_limit
        if (own.over(facts) if own else facts) != session.meter.facts:
            provider = self.limits.provider_of(session)
            subject = (provider.pk, session.meter.served_name) if provider else None
            self.tell(session, Correction(session.meter.epoch, facts), subject)

    def resolve_again(self, session: Session) -> None:
        bound_to = session.limit_entry_id
        self.correct(session, self.limits.resolve(session, count_hit=False))
        if session.limit_entry_id != bound_to:
            self._work.sessions.touch(session)

    def catch_up(self, session: Session, last_heard: datetime) -> None:
        """A session that ends a long silence learns what changed meanwhile."""
        if last_heard > self._silent_before + _MARGIN or session.meter.closed:
            return
        if session.updated_at > max(last_heard, self._silent_before):
            self.resolve_again(session)
            self.limits.note_use(session)

    def save(self) -> None:
        self._share()
        self._verdicts.save()
        self._work.changes.wants_probe |= self.limits.save()

    def _share(self) -> None:
        """What one session has shown holds for its agent's other live sessions too."""
        if not (owners := self.limits.points.changed | self.limits.windows.changed):
            return
        live = Session.objects.open().recent().filter(user_id__in={user for user, _ in owners})
        rows = live.values_list("pk", "user_id", "agent")
        self._work.sessions.by_id(
            pk for pk, user, name in rows if (user, canonical(name)) in owners
        )
        for session in self._work.sessions.loaded():
            if owner_of(session) in owners:
                self._give(session, self.limits.points.of(session))

    def _give(self, session: Session, points: Points) -> None:
        meter, window = session.meter, self.limits.windows.of(session)
        facts = replace(meter.facts, compaction_points=points, shown_window=window)
        if not meter.closed and facts != meter.facts:
            self.tell(session, LookedUp(facts))


@contextmanager
def changing_meters(work: UnitOfWork) -> Iterator[MeterWriter]:
    yield (meters := MeterWriter(work))
    meters.save()
