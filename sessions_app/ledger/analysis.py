"""One pass over a session's requests: what filled its window, and what that and its misses cost."""

import time
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from sessions_app.core.composition import Entry, Window
from sessions_app.ledger.caching import Caching, input_costs
from sessions_app.ledger.composition import Timeline
from sessions_app.ledger.labels import Labels
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.tallies import QUARTER
from sessions_app.models import Request, Session
from sessions_app.models.sessions import sessions_numbered

KEPT = 16
"""Analyses in memory, beside those that open pages hold."""
SLOW_SECONDS = 0.05
PATIENCE = 20
"""A slow analysis serves for this many times as long as it took, while requests keep coming."""

_FROM_OUTSIDE = ("user", "tool_results")

ToolKey = tuple[datetime, Labels, str, bool]
"""A quarter of an hour, the requests' labels, a tool, and whether they have a price."""


@dataclass(slots=True)
class ToolSums:
    results: int = 0
    tokens: int = 0
    cost: float = 0


@dataclass(frozen=True, slots=True)
class Carrying:
    """What this session's own requests have paid to read an entry."""

    reads: int
    cost: int | None
    is_partial: bool


class Analysis:
    """Never changed once made, so threads may share it. Money is in 10⁻¹² dollars."""

    def __init__(self, session: Session, until: datetime | None = None) -> None:
        began = time.monotonic()
        self.stamp = _stamp(session)
        timeline, pricing = Timeline(session), Pricing()
        self.times: list[datetime] = []
        self.stacks: list[tuple[int, ...]] = []
        """The categories after each step's reply."""
        self._largest_new: list[Entry | None] = []
        self.tools: defaultdict[ToolKey, ToolSums] = defaultdict(ToolSums)
        self._first_read = [0.0]
        """By step, the cost of a token that had just entered."""
        self._so_far = [(0, 0, 0.0)]
        """By step: its own requests, those with a price, and the cost of a token held by all."""
        self._window = window = Window()
        for moment in timeline.moments:
            if until and moment.at > until:
                break
            window.enter(moment.step)
            self._charge(moment.request if moment.is_own else None, pricing)
            new = (entry for entry in window.just_entered() if entry.category in _FROM_OUTSIDE)
            self._largest_new.append(max(new, key=lambda entry: entry.tokens, default=None))
            window.reply()
            self.times.append(moment.at)
            self.stacks.append(tuple(window.categories.values()))
        self._compacted = bool(self.times) and timeline.compacted_between(self.times[-1], until)
        caching = Caching(timeline, pricing)
        self.misses, self.warmth = list(caching.misses()), caching.warmth()
        self.made_at = time.monotonic()
        self.took = self.made_at - began

    @property
    def is_described(self) -> bool:
        return self._window.is_described

    def window(self, used: int | None) -> Window:
        """Adds up to `used`, a reading that may be newer than the last request."""
        has_fallen = (used or 0) < self._window.used
        window = self._window.copy(to_shrink=has_fallen)
        window.follow_reading(used or 0, compacted=self._compacted and has_fallen)
        return window

    def steps_until(self, at: datetime) -> int:
        return bisect_right(self.times, at)

    def cause_of(self, rise: int, at: datetime) -> Entry | None:
        """The one prompt or result that makes up most of a rise in the fill."""
        step = self.steps_until(at) - 1
        entry = self._largest_new[step] if step > 0 and self.times[step] == at else None
        return entry if entry and rise / 2 < entry.tokens <= rise else None

    def carrying(self, entry: Entry) -> Carrying:
        """For one that is still held."""
        first = min(entry.entered, len(self._so_far))
        before, last = self._so_far[max(first - 1, 0)], self._so_far[-1]
        reads, priced = last[0] - before[0], last[1] - before[1]
        if not priced:
            return Carrying(reads, None, is_partial=False)
        rate = self._first_read[first] + last[2] - self._so_far[first][2]
        return Carrying(reads, round(entry.tokens * rate), priced < reads)

    def _charge(self, row: Request | None, pricing: Pricing) -> None:
        """For the input that has just entered. `row` is None where it is not this session's."""
        window, (reads, priced, held) = self._window, self._so_far[-1]
        new = window.just_entered()
        entered = min(sum(entry.tokens for entry in new if entry.left is None), window.used)
        costs = input_costs(row, pricing) if row else None
        again, first = costs.per_token(window.used - entered, entered) if costs else (0.0, 0.0)
        self._first_read.append(first)
        self._so_far.append((reads + bool(row), priced + bool(costs), held + again))
        if row is None:
            return
        quarter = datetime.fromtimestamp(row.at.timestamp() // QUARTER * QUARTER, UTC)
        labels, added = Labels.of(row), Counter[str]()
        for entry in new:
            if entry.category == "tool_results" and entry.left is None:
                added[entry.tool] += entry.tokens
                self.tools[quarter, labels, entry.tool, bool(costs)].results += 1
        for tool, tokens in window.results_by_tool.items():
            if tokens:
                sums = self.tools[quarter, labels, tool, bool(costs)]
                sums.tokens += added[tool]
                sums.cost += added[tool] * first + (tokens - added[tool]) * again


_kept: WeakValueDictionary[int, Analysis] = WeakValueDictionary()
_newest: dict[int, Analysis] = {}


def analysis_of(session: Session, *, may_lag: bool = False, keep: bool = True) -> Analysis:
    """With `may_lag`, a large session's may be a few requests old until it has been analysed."""
    kept = _kept.get(session.pk)
    if kept and (kept.stamp == _stamp(session) or (may_lag and _may_serve(kept, session))):
        return kept
    made = Analysis(session)
    if keep or kept:
        _newest.pop(session.pk, None)
        _kept[session.pk] = _newest[session.pk] = made
        for oldest in list(_newest)[:-KEPT]:
            _newest.pop(oldest, None)
    return made


def _may_serve(kept: Analysis, session: Session) -> bool:
    is_recent = time.monotonic() - kept.made_at < PATIENCE * kept.took
    return kept.took > SLOW_SECONDS and is_recent and session.analysed < session.revision


def _stamp(session: Session) -> tuple[object, ...]:
    origin = sessions_numbered([session.forked_from_id]) if session.forked_from_id else {}
    return session.created_at, session.revision, *(one.revision for one in origin.values())
