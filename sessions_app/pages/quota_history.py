"""A quota's windows, newest first: how full each got, and what one percent bought in it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import cached_property

from django.core.paginator import Paginator

from sessions_app.core.ledger import dollars
from sessions_app.core.quotas.course import FULL
from sessions_app.core.quotas.forecast import DAY
from sessions_app.core.quotas.shares import Bought
from sessions_app.ledger.quotas.shares import shares_of
from sessions_app.models import Quota, QuotaWindow
from sessions_app.models.quotas import from_seconds
from sessions_app.pages.bars import Bars, Column
from ullage import meter_text
from ullage.quota_text import percent

SHORT_WINDOWS_SHOWN, LONG_WINDOWS_SHOWN = 20, 8
"""Each costs a reading of all its requests."""


@dataclass(frozen=True, slots=True)
class PastWindow:
    window: QuotaWindow
    bought: Bought
    href: str

    @property
    def full_at(self) -> datetime | None:
        return from_seconds(at) if (at := self.window.course.full_at) else None


class QuotaHistory:
    def __init__(self, quota: Quota, page: str, zone: tzinfo) -> None:
        self._quota, self._zone = quota, zone
        size = SHORT_WINDOWS_SHOWN if quota.seconds < DAY else LONG_WINDOWS_SHOWN
        self.page = Paginator(quota.windows.order_by("-latest_reset"), size).get_page(page)
        self.used_up = quota.windows.filter(peak__gte=FULL).count()

    @cached_property
    def rows(self) -> list[PastWindow]:
        link = f"?quota={self._quota.pk}&page={self.page.number}&window="
        return [
            PastWindow(window, shares_of(self._quota, window)[0].bought, f"{link}{window.pk}")
            for window in self.page
        ]

    @property
    def peak_chart(self) -> Bars:
        columns = [
            self._column(row, "used-up" if row.full_at else "fresh", row.window.peak, percent)
            for row in reversed(self.rows)
        ]
        top = max(FULL, *(row.window.peak for row in self.rows))
        return Bars(columns, percent, top)

    @property
    def token_chart(self) -> Bars | None:
        each = [float(row.bought.tokens_each or 0) for row in self.rows]
        return self._bought(each, "fresh", lambda tokens: meter_text.rough(round(tokens)))

    @property
    def cost_chart(self) -> Bars | None:
        each = [float(dollars(row.bought.cost_each or 0)) for row in self.rows]
        return self._bought(each, "cost", lambda cost: meter_text.money(Decimal(cost), "USD"))

    def _bought(self, each: list[float], kind: str, text: Callable[[float], str]) -> Bars | None:
        pairs = zip(reversed(self.rows), reversed(each), strict=True)
        columns = [self._column(row, kind, value, text) for row, value in pairs]
        return Bars(columns, text) if any(each) else None

    def _column(
        self, row: PastWindow, kind: str, value: float, text: Callable[[float], str]
    ) -> Column:
        end = row.window.resets_at.astimezone(self._zone)
        caption = f"{text(value)}, in the window until {end:%H:%M}"
        return Column(f"{end.day} {end:%b}", row.href, {kind: value}, caption)
