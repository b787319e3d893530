"""What the API says of a session."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from sessions_app.core.ladder import Origin
from sessions_app.core.meter import SessionState
from sessions_app.models import Correction, Event, Session
from sessions_app.pages.meter import Gauge


def exact(amount: Decimal | None) -> str | None:
    """Money as plain decimal text, never as a float or with an exponent."""
    return None if amount is None else f"{amount.normalize():f}"


class LimitOut(BaseModel):
    tokens: int | None
    origin: Origin
    pending: bool
    disputed: bool
    candidates: dict[Origin, int]
    explanation: str | None
    served_last_seen: datetime | None


class CostOut(BaseModel):
    reported: str | None
    estimated: str | None = None
    currency: str | None
    reported_by_currency: dict[str, str | None]


class SessionOut(BaseModel):
    id: str
    user: str
    source: str
    session: str
    agent: str | None
    provider: str | None
    model: str | None
    title: str | None
    project: str | None
    state: SessionState
    used: int | None
    limit: LimitOut
    cost: CostOut
    metadata: dict[str, Any]
    parent: str | None
    forked_from: str | None
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, session: Session) -> Self:
        meter, gauge = session.meter, Gauge.of(session)
        return cls(
            id=str(session.pk),
            user=session.user.username,
            source=session.source,
            session=session.name,
            agent=meter.agent or None,
            provider=meter.provider or None,
            model=meter.model or None,
            title=meter.title or None,
            project=meter.project or None,
            state=meter.state,
            used=meter.used,
            limit=LimitOut(
                tokens=gauge.limit.tokens,
                origin=gauge.limit.origin,
                pending=meter.facts.pending,
                disputed=gauge.limit.disputed,
                candidates=gauge.limit.candidates,
                explanation=" ".join(gauge.sentences) or None,
                served_last_seen=meter.facts.served_last_seen,
            ),
            cost=CostOut(
                reported=exact(meter.cost),
                currency=meter.currency or None,
                reported_by_currency={name: exact(cost) for name, cost in meter.costs.items()},
            ),
            metadata=meter.metadata,
            parent=str(session.parent_id) if session.parent_id else None,
            forked_from=str(session.forked_from_id) if session.forked_from_id else None,
            created_at=session.created_at,
            updated_at=session.updated_at,
        )


class EventOut(BaseModel):
    """The event's own fields follow, as they were sent."""

    model_config = ConfigDict(extra="allow")

    type: str
    at: datetime

    @classmethod
    def of(cls, event: Event) -> Self:
        return cls(**{**event.data, "type": event.type, "at": event.at})


class CorrectionOut(BaseModel):
    at: datetime
    tokens: int | None
    origin: Origin
    outcome: Literal["applied", "dropped"]
    reason: str | None
    replaced: int | None

    @classmethod
    def of(cls, correction: Correction) -> Self:
        return cls.model_validate({**vars(correction), "reason": correction.reason or None})
