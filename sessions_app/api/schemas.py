"""What the API says of a session."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self

from django.utils import timezone
from pydantic import BaseModel, ConfigDict

from sessions_app.core import overflow_words
from sessions_app.core.compaction_point import PointOrigin
from sessions_app.core.forecast import TurnsLeft
from sessions_app.core.ladder import Origin
from sessions_app.core.ledger import Counts, dollars
from sessions_app.core.meter import SessionState
from sessions_app.ledger.budgets import Standing, standing
from sessions_app.ledger.family import Subagents, inherited
from sessions_app.ledger.quotas.stops import QuotaStop, stops_of
from sessions_app.models import Correction, Event, Request, Session
from sessions_app.models.twins import short_ids
from sessions_app.pages.limit_evidence import Evidence
from sessions_app.pages.meter import Gauge
from ullage.events import Reason


def exact(amount: Decimal | None) -> str | None:
    """Money as plain decimal text, never as a float or with an exponent."""
    return None if amount is None else f"{amount.normalize():f}"


def exact_money(pico: int | None) -> str | None:
    return None if pico is None else exact(dollars(pico))


class LimitOut(BaseModel):
    tokens: int | None
    origin: Origin
    pending: bool
    disputed: bool
    candidates: dict[Origin, int]
    explanation: str | None
    served_last_seen: datetime | None
    stale: bool = False
    """The session is silent, so its limit is not followed until it reports again."""
    unverified: bool = False
    """The model is self-hosted, and nothing has shown what its server takes."""
    evidence: Evidence | None = None


class CostOut(BaseModel):
    reported: str | None
    estimated: str | None
    """In USD, whatever `currency` is, and without the requests of `unpriced_models`."""
    currency: str | None
    unpriced_models: list[str]
    reported_by_currency: dict[str, str | None]
    total: dict[str, str | None] = {}
    """By currency, its own part of every report: estimates, and what reported costs add to them."""
    lower_bound: bool = False
    """`total` leaves something out."""


class SessionUsageOut(BaseModel):
    own: Counts
    inherited: Counts
    nested: Counts
    unattributed: Counts
    """The part of `own` that only a sum vouches for, and no request."""
    lower_bound: bool


class BudgetOut(BaseModel):
    tokens: int | None
    cost: str | None
    currency: str
    tokens_used: int
    cost_used: str | None
    spent: bool
    warning: str | None = None

    @classmethod
    def of(cls, standing: Standing | None) -> Self | None:
        if standing is None:
            return None
        return cls(
            tokens=standing.budget.tokens,
            cost=exact(standing.budget.cost),
            currency=standing.currency,
            tokens_used=standing.tokens,
            cost_used=exact(standing.cost),
            spent=standing.reason is not None,
            warning=standing.warning,
        )


class CacheOut(BaseModel):
    warm_until: datetime
    life_seconds: int | None
    warm_cost: str | None
    cold_cost: str | None
    """Of sending the context again, in USD."""

    @classmethod
    def of(cls, session: Session) -> Self | None:
        if not (session.rests_on_cache and session.warm_until):
            return None
        return cls(
            warm_until=session.warm_until,
            life_seconds=session.cache_life,
            warm_cost=exact_money(session.warm_cost),
            cold_cost=exact_money(session.cold_cost),
        )


class SessionOut(BaseModel):
    id: str
    user: str
    source: str
    session: str
    agent: str | None
    provider: str | None
    model: str | None
    title: str | None
    label: str = ""
    """What the board calls it."""
    short_id: str | None = None
    """What the board shows after `label`, to tell it from others of that name."""
    archived: bool = False
    project: str | None
    branch: str | None = None
    state: SessionState
    reason: Reason | Literal["quota"] | None = None
    """What it is waiting for or working at, or `quota` if that stopped its last turn."""
    resets_at: datetime | None = None
    """Of the quota that stopped it."""
    quota_is_back: bool | None = None
    tool: str | None = None
    outcome: str | None
    turn_began_at: datetime | None = None
    turn_ended_at: datetime | None = None
    unseen: bool = False
    """It has finished, and its owner has not looked at it."""
    used: int | None
    read_at: datetime | None = None
    limit: LimitOut
    compacts_at: int | None = None
    compacts_at_origin: PointOrigin | None = None
    tokens_left: int | None = None
    """Until the agent compacts or, failing that, until the limit."""
    turns_left: TurnsLeft | None = None
    warnings: list[str] = []
    overflow: str | None = None
    """In a few words, while its prompts are being cut or refused."""
    usage: SessionUsageOut
    cost: CostOut
    cache: CacheOut | None = None
    """While it rests, and the life of its entry in the provider's cache is known."""
    budget: BudgetOut | None
    metadata: dict[str, Any]
    parent: str | None
    forked_from: str | None
    created_at: datetime
    updated_at: datetime

    @classmethod
    def listed(cls, sessions: list[Session]) -> list[Self]:
        subagents, ids = Subagents(sessions), short_ids(sessions)
        stops = stops_of(sessions, timezone.now())
        return [cls.of(one, subagents, ids[one.pk], stops.get(one.pk)) for one in sessions]

    @classmethod
    def of(
        cls,
        session: Session,
        subagents: Subagents,
        short_id: str = "",
        stop: QuotaStop | None = None,
    ) -> Self:
        meter, totals, gauge = session.meter, session.totals, Gauge.of(session)
        is_busy = meter.state in ("working", "waiting")
        return cls(
            id=str(session.pk),
            user=session.user.username,
            source=session.source,
            session=session.name,
            agent=meter.agent or None,
            provider=meter.provider or None,
            model=meter.shown_model or None,
            title=session.chosen_title or meter.title or None,
            label=session.label,
            archived=session.archived_at is not None,
            project=meter.project or None,
            state=meter.state,
            short_id=short_id or None,
            branch=meter.branch or None,
            reason="quota" if stop else meter.reason if is_busy else None,
            resets_at=stop.resets_at if stop else None,
            quota_is_back=stop.is_over if stop else None,
            tool=meter.tool or None if is_busy else None,
            outcome=meter.outcome,
            turn_began_at=meter.turn_began_at,
            turn_ended_at=meter.turn_ended_at,
            unseen=session.is_unseen,
            used=meter.used,
            read_at=meter.read_at,
            cache=CacheOut.of(session),
            compacts_at=gauge.limit.compacts_at,
            compacts_at_origin=gauge.limit.point.origin if gauge.limit.point else None,
            tokens_left=meter.tokens_left,
            turns_left=meter.turns_left,
            warnings=list(gauge.warnings.values()),
            overflow=overflow_words.label(meter.overflow)
            if meter.overflow and not meter.closed
            else None,
            limit=LimitOut(
                tokens=gauge.limit.tokens,
                origin=gauge.limit.origin,
                pending=meter.facts.pending,
                disputed=gauge.limit.disputed,
                candidates=gauge.limit.candidates,
                explanation=" ".join(gauge.sentences) or None,
                served_last_seen=meter.facts.served_last_seen,
                stale=session.is_silent,
                unverified=meter.is_unverified,
                evidence=Evidence.of(session),
            ),
            usage=SessionUsageOut(
                own=totals.own,
                inherited=inherited(session),
                nested=subagents.usage(session),
                unattributed=totals.unattributed,
                lower_bound=totals.lower_bound,
            ),
            budget=BudgetOut.of(standing(session, subagents)),
            cost=CostOut(
                estimated=exact(totals.estimated),
                unpriced_models=sorted({model or "unknown" for model in totals.unpriced_models}),
                total={name: exact(cost) for name, cost in sorted(totals.costs.items())},
                lower_bound=totals.cost_is_partial,
                reported=exact(meter.cost),
                currency=meter.currency or (None if totals.estimated is None else "USD"),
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
        return cls(**{**event.sent, "type": event.type, "at": event.at})


class RequestOut(BaseModel):
    request: str
    at: datetime
    provider: str | None
    model: str | None
    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int
    context: bool
    restored: bool
    lower_bound: bool = False
    cost: str | None
    cache_write_1h: int = 0
    web_searches: int = 0
    tier: str | None = None
    region: str | None = None

    @classmethod
    def of(cls, row: Request) -> Self:
        names = {name: vars(row)[name] or None for name in ("provider", "model", "tier", "region")}
        figures = {"request": row.key, "cost": exact(row.estimated)}
        return cls.model_validate(vars(row) | names | figures)


class CompactionOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    at: datetime
    before: int | None
    after: int | None
    inferred: bool
    automatic: bool | None = None


class OverflowOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    at: datetime
    limit: int | None
    prompt: int | None
    """An estimate, if it was cut."""
    lower_bound: bool
    truncated: bool
    read: int | None
    inferred: bool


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
