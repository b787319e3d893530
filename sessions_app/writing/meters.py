"""Giving a session its new meter, and doing what the transition asked about its limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sessions_app.core.effects import Effect, LookUp, ModelInUse, Remember, Verdict
from sessions_app.core.meter import Compacted, Meter
from sessions_app.core.server_events import LookedUp, ServerEvent
from sessions_app.core.transition import transition
from sessions_app.limits.lookup import Lookup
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
                case Compacted():
                    compactions.record(session, effect, at)
                case Verdict():
                    self._corrections.append(_correction(session, effect, at, subject))

    def save(self) -> None:
        Correction.objects.bulk_create(self._corrections)
        self._work.changes.wants_probe |= self.limits.save()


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
