"""The usage page: where the tokens went in a period, and what they cost."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from sessions_app.core.ledger import PICO
from sessions_app.db.folding import fold
from sessions_app.db.snapshots import snapshot
from sessions_app.ledger import price_state
from sessions_app.ledger.report import LABELS, PRIVATE_LABELS, Breakdown, GroupBy, Line, Slice
from sessions_app.ledger.top_sessions import SessionLine, all_sessions, top_sessions
from sessions_app.models import Session
from sessions_app.models.twins import short_ids
from sessions_app.models.viewer import Viewer, as_viewer, server_zone
from sessions_app.pages import deletions
from sessions_app.pages.bars import Bars, Column
from sessions_app.pages.base import Fragment
from sessions_app.pages.comparison import Change
from sessions_app.pages.findings import Findings
from sessions_app.pages.table_order import Order
from sessions_app.pages.text import costs, money, percent
from sessions_app.pages.usage_tables import ROWS_SHOWN as ROWS_SHOWN
from sessions_app.pages.usage_tables import Share as Share
from sessions_app.pages.usage_tables import ShareTables, session_columns
from sessions_app.pages.zones import midnight
from ullage.meter_text import compact

PERIODS = {"1": "Today", "7": "7 days", "30": "30 days", "90": "90 days", "all": "All time"}
DEFAULT_PERIOD = "30"
MOST_BARS = 92
"""A longer period has several days to a bar."""
SERIES_SHOWN = 3
SESSIONS_SHOWN = 50
MOST_LISTED = 25_000
"""Requests. The sessions of more are listed only on request, since that reads each of them."""


class Spending:
    def __init__(
        self,
        viewer: Viewer,
        zone: ZoneInfo,
        period: str,
        days: tuple[date | None, date | None],
        labels: Mapping[str, str],
        expanded: str = "",
        sort: str = "",
    ) -> None:
        """`days`, the first and the last, replace `period` if either is given."""
        self.labels, self._viewer = labels, as_viewer(viewer)
        self.only_totals = self._viewer.gets_only_totals(labels.get("user"))
        self.zone = zone = server_zone() if self.only_totals else zone
        self._expanded, self.order = expanded, Order.parse(sort)
        self.period = "" if any(days) else period or DEFAULT_PERIOD
        self._today = datetime.now(zone).date()
        self.first, self.last = days
        if self.period.isdecimal():
            self.first, self.last = self._today - timedelta(days=int(self.period) - 1), self._today
        self._since = midnight(self.first, zone) if self.first else None
        self._until = midnight(self.last + timedelta(days=1), zone) if self.last else None
        self._slice = Slice(self._viewer, self._since, self._until, labels)
        with snapshot():  # Apart, since each then reads far fewer roll-ups.
            self._breakdown = Breakdown(self._slice, self._groupings, zone)
            self._daily = Breakdown(self._slice, ["day"], zone)
        self.total = self._breakdown.total
        self.currency = "USD" if "USD" in self.total.costs else min(self.total.costs, default="USD")
        self.tables = ShareTables(self.total, self.currency, self.order)

    @cached_property
    def change(self) -> dict[str, str]:
        if self._before is None:
            return {}
        now, before = self.total, self._before.total
        changes = {
            "tokens": Change.of_tokens(now, before),
            "requests": Change(now.counts.requests, before.counts.requests),
            "cost": Change.of_cost(now, before, self.currency),
        }
        known = {name: one for name, one in changes.items() if one.before and one.now is not None}
        return {name: f"{one} on the period before" for name, one in known.items()}

    @cached_property
    def is_compared(self) -> bool:
        return bool(self._before and self._before.cells)

    @cached_property
    def _slice_before(self) -> Slice | None:
        """Up to the same point in it, except that others' totals come in whole days."""
        if not (self._since and self._until):
            return None
        length, end = self._until - self._since, self._until
        if not self.only_totals:
            end = min(end, datetime.now(self.zone))
        return Slice(self._viewer, self._since - length, end - length, self.labels)

    @cached_property
    def _before(self) -> Breakdown | None:
        return Breakdown(self._slice_before, self._groupings) if self._slice_before else None

    @cached_property
    def _groupings(self) -> list[GroupBy]:
        hidden = {*PRIVATE_LABELS} if self.only_totals else set()
        hidden |= set() if self._viewer.counts_others else {"user"}
        hidden |= set() if self.teams else {"team"}
        return [name for name in LABELS if name not in hidden]

    @cached_property
    def teams(self) -> list[str]:
        return [team.name for team in self._viewer.teams] if self._viewer.counts_others else []

    @cached_property
    def people(self) -> list[str]:
        return [user.username for user in self._viewer.people] if self._viewer.counts_others else []

    @cached_property
    def deletions(self) -> Fragment:
        return deletions.progress(self._viewer)

    @cached_property
    def findings(self) -> Findings:
        return Findings(self._slice, self._slice_before if self.is_compared else None, self.order)

    @cached_property
    def repriced(self) -> int | None:
        return price_state.progress()

    @property
    def unpriced(self) -> list[str]:
        return sorted(self.total.unpriced_models)

    @cached_property
    def days_to_a_bar(self) -> int:
        return math.ceil(((self._extent[1] - self._extent[0]).days + 1) / MOST_BARS)

    @property
    def periods(self) -> list[tuple[str, str, bool]]:
        return [
            (name, self._href({"period": key}), key == self.period) for key, name in PERIODS.items()
        ]

    @property
    def chips(self) -> list[tuple[str, str, str]]:
        """Each filter in force, with the link that lifts it."""
        return [
            (name, value, self._href(self._when, **{name: None}))
            for name, value in self.labels.items()
        ]

    @property
    def export_query(self) -> str:
        bounds = {"since": self._since, "until": self._until}
        given = {name: moment.isoformat() for name, moment in bounds.items() if moment}
        return urlencode({**given, "tz": self.zone.key, **self.labels})

    @property
    def token_chart(self) -> Bars:
        def column(label: str, href: str, line: Line) -> Column:
            counts = line.counts
            cached = min(counts.cache_read, counts.input)
            parts = {"cached": cached, "fresh": counts.input - cached, "output": counts.output}
            return Column(label, href, parts, f"{counts.input:,} in, {counts.output:,} out")

        return Bars([column(*bar) for bar in self._bars], lambda n: compact(int(n)))

    @cached_property
    def cost_series(self) -> dict[str, str]:
        """The costliest models, each with its CSS class."""
        spent = {
            name: line.costs.get(self.currency, 0) for name, line in self._breakdown.by("model")
        }
        largest = sorted(filter(spent.__getitem__, spent), key=spent.__getitem__, reverse=True)
        return {name: f"series-{n}" for n, name in enumerate(largest[:SERIES_SHOWN])}

    @property
    def has_other_series(self) -> bool:
        return any(
            name not in self.cost_series and line.costs.get(self.currency)
            for name, line in self._breakdown.by("model")
        )

    @property
    def cost_chart(self) -> Bars:
        stacks = [dict.fromkeys([*self.cost_series.values(), "rest"], 0.0) for _ in self._bars]
        for cell, figures in self._daily.cells:
            if cell["currency"] == self.currency:
                stack = stacks[(cell["day"] - self._extent[0]).days // self.days_to_a_bar]
                stack[self.cost_series.get(cell["model"], "rest")] += figures[-1] / PICO
        columns = [
            Column(label, href, stack, costs(self._in_currency(line)))
            for (label, href, line), stack in zip(self._bars, stacks, strict=True)
        ]
        return Bars(columns, self._cost_tick)

    def _in_currency(self, line: Line) -> Line:
        """The chart draws one currency, so its captions give no other."""
        amount = {name: cost for name, cost in line.costs.items() if name == self.currency}
        return replace(line, costs=defaultdict(Decimal, amount))

    def _cost_tick(self, amount: float) -> str:
        """Short enough for the axis."""
        if amount >= 1000:
            return "$" * (self.currency == "USD") + compact(round(amount))
        text = money(Decimal(f"{amount:.3f}"), self.currency)
        return text.removesuffix(f" {self.currency}").removesuffix(".00")

    @property
    def cache_chart(self) -> Bars:
        columns = [
            Column(label, href, {"cached": line.cache_hit_rate or 0}, percent(line.cache_hit_rate))
            for label, href, line in self._bars
        ]
        return Bars(columns, lambda share: f"{share:.0%}", top=1)

    @property
    def breakdowns(self) -> list[tuple[str, list[Share]]]:
        return [(name, self._shares(name)) for name in self._groupings]

    @property
    def session_order(self) -> Order:
        return self.order.among(session_columns(self.currency), "tokens")

    @cached_property
    def sessions(self) -> tuple[list[tuple[Session, SessionLine]], int] | None:
        """Only once the viewer has drilled down, since it reads the ledger's own rows."""
        if not self._is_drilled or self.link_to_sessions:
            return None
        if self.session_order == Order("tokens"):
            return top_sessions(self._slice, SESSIONS_SHOWN)
        rows = self.session_order.apply(all_sessions(self._slice), session_columns(self.currency))
        return rows[:SESSIONS_SHOWN], len(rows)

    @property
    def link_to_sessions(self) -> str:
        """Empty where they are listed, or cannot be."""
        is_long = self.total.counts.requests > MOST_LISTED and self._expanded != "sessions"
        return self._href(self._when, all="sessions") if self._is_drilled and is_long else ""

    @property
    def _is_drilled(self) -> bool:
        return not self.only_totals and bool(self.labels or self.period in ("", "1"))

    @property
    def session_rows(self) -> list[tuple[Session, str, SessionLine]]:
        """Each with what tells it from its twins."""
        rows = self.sessions[0] if self.sessions else []
        ids = short_ids(session for session, _ in rows)
        return [(session, ids[session.pk], line) for session, line in rows]

    @cached_property
    def _by_day(self) -> dict[date, Line]:
        return {date.fromisoformat(day): line for day, line in self._daily.by("day")}

    @cached_property
    def _extent(self) -> tuple[date, date]:
        return self.first or min(self._by_day), self.last or max([*self._by_day, self._today])

    @cached_property
    def _bars(self) -> list[tuple[str, str, Line]]:
        (first, last), width = self._extent, self.days_to_a_bar
        lines = [Line() for _ in range((last - first).days // width + 1)]
        for day, line in self._by_day.items():
            lines[(day - first).days // width].absorb(line)
        bars = []
        for n, line in enumerate(lines):
            start = first + timedelta(days=n * width)
            end = min(start + timedelta(days=width - 1), last)
            label = f"{start.day} {start:%b}" + (
                f" {start.year}" if start.year != self._today.year else ""
            )
            bars.append((label, self._href({"first": str(start), "last": str(end)}), line))
        return bars

    def _shares(self, grouping: GroupBy) -> list[Share]:
        now = dict(self._breakdown.by(grouping))
        before = dict(self._before.by(grouping)) if self._before and self.is_compared else {}
        if grouping == "provider":
            spellings = {fold(name): name for name in now}
            before = {spellings.get(fold(name), name): line for name, line in before.items()}
        lines = (
            (
                key or ("no team" if grouping == "team" else "unnamed"),
                self._href(self._when, **{grouping: key}),
                now.get(key, Line()),
                before.get(key, Line()) if self.is_compared else None,
            )
            for key in now | before
        )
        # Teams may overlap, so they cannot be added up as "others".
        is_whole = grouping in (self._expanded, "team")
        more = f"{self._href(self._when)}&all={grouping}#by-{grouping}"
        return self.tables.rows(lines, None if is_whole else more)

    def sorted_by(self, order: Order) -> str:
        return self._href(self._when, sort=str(order), all=self._expanded or None)

    @property
    def person_links(self) -> list[tuple[str, str]]:
        return [(name, self._href(self._when, user=name)) for name in self.people]

    @property
    def team_links(self) -> list[tuple[str, str]]:
        return [(name, self._href(self._when, team=name)) for name in self.teams]

    @property
    def _when(self) -> dict[str, str]:
        days = {"first": self.first, "last": self.last}
        return {"period": self.period} if self.period else {k: str(d) for k, d in days.items() if d}

    def _href(self, when: Mapping[str, str], **changed: str | None) -> str:
        wanted = {**self.labels, "sort": str(self.order) or None, **changed}
        if self._viewer.totals_only and "user" in changed:
            wanted |= dict.fromkeys(PRIVATE_LABELS)  # They would be refused for anyone else.
        labels = {name: value for name, value in wanted.items() if value is not None}
        return f"?{urlencode({**when, **labels})}"
