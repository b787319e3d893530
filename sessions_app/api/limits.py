from datetime import datetime
from typing import Self

from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel, ConfigDict

from sessions_app.api import auth
from sessions_app.api.paging import Page
from sessions_app.core.ladder import Origin
from sessions_app.limits.in_use import ModelInUse, models_in_use
from sessions_app.limits.report import (
    ModelReport,
    ProviderReport,
    provider_reports,
    unregistered_names,
)
from sessions_app.models.viewer import STAFF, Viewer

router = Router(tags=["limits"], auth=auth.ADMIN)


class OverrideOut(BaseModel):
    tokens: int
    reason: str
    author: str | None
    at: datetime


class ModelLimitOut(BaseModel):
    provider: str
    model: str
    tokens: int | None
    origin: Origin
    disputed: bool
    explanation: str | None
    served: int | None
    served_field: str | None
    served_at: datetime | None
    advertised: int | None
    advertised_field: str | None
    unloaded: bool
    agent_claims: list[int]
    override: OverrideOut | None
    probed_at: datetime | None
    latency_ms: int | None
    error: str | None
    sessions: int
    cache_hits: int | None
    corrections_applied: int
    corrections_dropped: int

    @classmethod
    def of(cls, row: ModelReport, viewer: Viewer = STAFF) -> Self:
        entry, override = row.entry, row.override
        return cls(
            provider=row.provider.name,
            model=row.model,
            tokens=row.limit.tokens,
            origin=row.limit.origin,
            disputed=row.limit.disputed,
            explanation=" ".join(row.sentences) or None,
            served=entry.served,
            served_field=entry.served_field or None,
            served_at=entry.served_at,
            advertised=entry.advertised,
            advertised_field=entry.advertised_field or None,
            unloaded=entry.unloaded,
            agent_claims=sorted(row.claims),
            override=OverrideOut(
                tokens=override.tokens,
                reason=override.reason,
                author=override.author.username if override.author else None,
                at=override.updated_at,
            )
            if override
            else None,
            probed_at=entry.probed_at,
            latency_ms=entry.latency_ms,
            error=entry.error or None,
            sessions=row.sessions,
            cache_hits=None if viewer.totals_only else entry.hits,
            corrections_applied=row.corrections["applied"],
            corrections_dropped=row.corrections["dropped"],
        )


class ProviderOut(BaseModel):
    name: str
    kind: str
    detected_kind: str | None
    url: str
    aliases: list[str]
    key_env: str | None
    error: str | None
    checked_at: datetime | None = None
    answered_at: datetime | None = None
    sources: list[str] = []

    @classmethod
    def of(cls, report: ProviderReport) -> Self:
        provider = report.provider
        return cls(
            name=provider.name,
            kind=provider.kind,
            detected_kind=provider.detected_kind or None,
            url=provider.url,
            aliases=provider.aliases,
            sources=provider.sources,
            key_env=provider.key_env or None,
            error=report.error or None,
            checked_at=report.checked_at,
            answered_at=report.answered_at,
        )


class UnregisteredOut(BaseModel):
    name: str
    sessions: int


class SenderProbeOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    source: str
    host: str
    served: int | None
    advertised: int | None
    at: datetime


class EnforcedOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    source: str
    tokens: int
    truncated: bool
    at: datetime


class InUseOut(BaseModel):
    provider: str | None
    model: str
    sessions: int
    server_probe: int | None
    sender_probes: list[SenderProbeOut]
    overflows: list[EnforcedOut]
    agent_claims: list[int]
    catalog: int | None
    unverified: bool

    @classmethod
    def of(cls, row: ModelInUse) -> Self:
        return cls(
            provider=row.provider or None,
            model=row.model,
            sessions=row.sessions,
            server_probe=row.registered.entry.served if row.registered else None,
            sender_probes=list(map(SenderProbeOut.model_validate, row.probes.values())),
            overflows=list(map(EnforcedOut.model_validate, row.overflows.values())),
            agent_claims=row.claims,
            catalog=row.catalog,
            unverified=row.is_unverified,
        )


class LimitsOut(Page[ModelLimitOut]):
    providers: list[ProviderOut]
    unregistered: list[UnregisteredOut]
    in_use: list[InUseOut] = []


@router.get("/limits", response=LimitsOut)
def list_limits(request: HttpRequest) -> LimitsOut:
    """The providers page as data, disagreements first."""
    viewer = auth.viewer_of(request)
    reports = provider_reports(viewer=viewer)
    rows = sorted((row for r in reports for row in r.models.values()), key=lambda row: row.urgency)
    return LimitsOut(
        items=[ModelLimitOut.of(row, viewer) for row in rows],
        in_use=[InUseOut.of(row) for row in models_in_use(reports, viewer)],
        providers=[ProviderOut.of(report) for report in reports],
        unregistered=[
            UnregisteredOut(name=n, sessions=c) for n, c in unregistered_names(reports, viewer)
        ],
    )
