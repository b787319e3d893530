"""How much of each plan's allowance is used, and by which sessions."""

from datetime import datetime
from typing import Self

from django.http import HttpRequest
from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel

from sessions_app.api import auth
from sessions_app.api.paging import Page, Paging
from sessions_app.ledger.quotas.gauges import QuotaGauge
from sessions_app.ledger.quotas.shares import shares_of
from sessions_app.models import Quota

DECIMALS = 4

router = Router(tags=["quotas"], auth=auth.READ)


class RunsOutOut(BaseModel):
    earliest: datetime
    latest: datetime
    """The reset itself, if the allowance may yet last."""


class GaugeOut(BaseModel):
    id: str
    user: str
    provider: str
    account: str | None
    minutes: int
    scope: str | None
    label: str
    """What the board calls it."""
    used_percent: float | None
    """Null after the reset."""
    resets_at: datetime
    as_of: datetime
    runs_out: RunsOutOut | None
    doubt: str | None
    """Why the figure may be wrong."""

    @classmethod
    def of(cls, gauge: QuotaGauge, **more: object) -> Self:
        quota, out = gauge.quota, gauge.runs_out
        return cls(
            id=str(quota.pk),
            user=quota.user.username,
            provider=quota.provider,
            account=quota.account or None,
            minutes=quota.minutes,
            scope=quota.scope or None,
            label=str(quota),
            used_percent=gauge.used,
            resets_at=gauge.window.resets_at,
            as_of=gauge.window.as_of,
            runs_out=RunsOutOut(earliest=out.earliest, latest=out.latest) if out else None,
            doubt=gauge.doubt or None,
            **more,
        )


class ShareOut(BaseModel):
    id: str
    percent: float


class QuotaOut(GaugeOut):
    sessions: list[ShareOut]
    """Estimates for the window that ends at `resets_at`, the largest first."""
    elsewhere: float
    before_first_reading: float
    """The part of `elsewhere` that was gone before anything was seen."""


@router.get("/quotas", response=Page[QuotaOut])
def list_quotas(request: HttpRequest, paging: Query[Paging]) -> dict[str, object]:
    quotas = Quota.objects.visible_to(auth.viewer_of(request)).select_related("current", "user")
    return paging.page(request, quotas.exclude(current=None), _present)


def _present(quotas: list[Quota]) -> list[QuotaOut]:
    now = timezone.now()
    return [_with_shares(QuotaGauge(one, one.current, now)) for one in quotas if one.current]


def _with_shares(gauge: QuotaGauge) -> QuotaOut:
    shares, _ = shares_of(gauge.quota, gauge.window)
    ranked = shares.by(lambda spender: spender.session)
    return QuotaOut.of(
        gauge,
        sessions=[ShareOut(id=str(pk), percent=round(share, DECIMALS)) for pk, share in ranked],
        elsewhere=round(shares.elsewhere, DECIMALS),
        before_first_reading=round(shares.before_first_reading, DECIMALS),
    )
