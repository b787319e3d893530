"""Giving a session its new meter, and doing what the transition asked about its limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from sessions_app.core.agents import canonical
from sessions_app.core.effects import (
    CompactedItself,
    Effect,
    Forget,
    LookUp,
    ModelInUse,
    Remember,
    Verdict,
)
from sessions_app.core.meter import Compacted, Meter
from sessions_app.core.server_events import LookedUp, ServerEvent
from sessions_app.core.transition import transition
from sessions_app.limits.lookup import Lookup
from sessions_app.limits.points import Points, owner_of
from sessions_app.models import Correction, Session
from sessions_app.writing import compactions
from sessions_app.writing.unit_of_work import UnitOfWork

Subject = tuple[int, str]
"""The registered provider's id, and the model, that a correction is about."""


class MeterWriter:
    """One job's changes to meters, gathered until `save`."""

    def __init__(self, work: UnitOfWork) -> None:
        self.limits = Lookup(work.now, work.sessions.loaded)
        self._work = work
        self._corrections: list[Correction] = []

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
        session.meter = meter
        self._work.sessions.touch(session)
        for effect in effects:
            match effect:
                case ModelInUse():
                    self.limits.note_use(session)
                case LookUp():
                    self.tell(session, LookedUp(self.limits.resolve(session)))
                case Remember(size):
                    self.limits.remember(session, size)
                case Forget(size):
                    self.limits.forget(session, size)
                case CompactedItself(window, fill):
                    self._give_points(session, self.limits.points.learn(session, window, fill, at))
                case Compacted():
                    compactions.record(session, effect, at)
                case Verdict():
                    self._corrections.append(_correction(session, effect, at, subject))

    def save(self) -> None:
        self._share_points()
        Correction.objects.bulk_create(self._corrections)
        self._work.changes.wants_probe |= self.limits.save()

    def _share_points(self) -> None:
        """What one session has shown holds for its agent's other live sessions too."""
        if not (owners := self.limits.points.changed):
            return
        live = Session.objects.open().recent().filter(user_id__in={user for user, _ in owners})
        rows = live.values_list("pk", "user_id", "agent")
        self._work.sessions.by_id(
            pk for pk, user, name in rows if (user, canonical(name)) in owners
        )
        for session in self._work.sessions.loaded():
            if owner_of(session) in owners:
                self._give_points(session, self.limits.points.of(session))

    def _give_points(self, session: Session, points: Points) -> None:
        meter = session.meter
        if not meter.closed and points != meter.facts.compaction_points:
            self.tell(session, LookedUp(replace(meter.facts, compaction_points=points)))


@contextmanager
def changing_meters(work: UnitOfWork) -> Iterator[MeterWriter]:
    yield (meters := MeterWriter(work))
    meters.save()


def _correction(
    session: Session, verdict: Verdict, at: datetime, subject: Subject | None
) -> Correction:
    provider_id, model = subject or (None, "")
    return Correction(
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
