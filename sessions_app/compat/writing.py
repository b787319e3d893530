"""The writer's parts as they were before `sessions_app.writing`, each built on its successors."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sessions_app.alerts.listener import raise_alerts
from sessions_app.alerts.rules import ON_CHANGE, fill
from sessions_app.alerts.writer import AlertWriter
from sessions_app.core.ladder import Limit
from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models import Session
from sessions_app.models.session_set import Kept
from sessions_app.writing.applier import EventApplier
from sessions_app.writing.changes import Changes, MeterStep
from sessions_app.writing.submissions import Revoked, Sender, Submission
from sessions_app.writing.telemetry import store_export
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage.sources.otlp import export


class Book(LedgerWriter):
    def __getattr__(self, name: str) -> Any:
        parts = (self.requests, self.rows, self.totals)
        return getattr(next((part for part in parts if hasattr(part, name)), self.totals), name)


class Alarms(AlertWriter):
    def __init__(self, now: datetime, work: UnitOfWork | None = None) -> None:
        super().__init__(work or UnitOfWork(now))

    def watch_fill(self, session: Session, limit: Limit, at: datetime) -> None:
        fill.check(Changes(steps=[MeterStep(session, session.meter, at)]), self)

    def watch_limit(self, session: Session) -> None:
        for check in ON_CHANGE:
            check(Changes(sessions=[session]), self)


class Batch(UnitOfWork):
    def __init__(self, now: datetime, kept: Kept | None = None) -> None:
        super().__init__(now, kept)
        self.applier, self.alarms = EventApplier(self), Alarms(now, self)
        self.book = self.ledger = Book(self.sessions)
        self.applier.writers = self.applier.writers._replace(ledger=self.book)
        self.history = self.applier.writers.history
        self.meters = meters = self.applier.writers.meters
        self.limits, self.signal, self.adopt = meters.limits, meters.tell, meters.adopt

    def save(self) -> Changes:
        self.applier.save()
        self.alarms.save()
        return self.finish([raise_alerts])


class Intake:
    def __init__(self, batch: Batch, submissions: Sequence[Submission]) -> None:
        batch.applier.load(submissions)
        self.accept = batch.applier.accept


class Export(export.Export):
    def __init__(self, sender: Sender, arrived_at: datetime, *parts: Any, **named: Any) -> None:
        super().__init__(*parts, **named)
        self.sender, self.arrived_at = sender, arrived_at

    def store(self, batch: UnitOfWork) -> list[str] | Revoked:
        return store_export(self, self.sender, self.arrived_at, batch)
