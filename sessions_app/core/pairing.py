"""Finding a turn's requests by their counts, where their times put them in another turn.

goose keeps only whole seconds, and a relay may stamp a turn by another clock than the agent's.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from datetime import datetime, timedelta
from itertools import accumulate
from operator import attrgetter

from sessions_app.core.accounts import Accounts, Spend, TurnUsage
from sessions_app.core.turns import CALL, REPORT, Moment

_TICK = timedelta(microseconds=1)
_AT = attrgetter("at")


def in_their_turns(accounts: Accounts, cuts: list[Moment]) -> list[Spend]:
    """The spends, with each such request moved to just before its turn's report."""
    calls = _Calls(sorted((one for one in accounts.spends if one.own_call), key=_AT))
    turn_of_call = [bisect_right(cuts, (one.at, CALL)) for one in calls.all]
    strays = []
    for report in sorted(accounts.turns, key=_AT):
        turn = bisect_right(cuts, (report.at, REPORT))
        within = range(bisect_left(turn_of_call, turn), bisect_right(turn_of_call, turn))
        if run := next(calls.runs_like(report, reversed(within)), None):
            calls.take(run, turn_of_call)
        else:
            strays.append(report)

    moved: dict[Hashable, datetime] = {}
    for report in strays:
        alike = calls.runs_like(report, calls.nearest_first(report))
        if run := next(alike, None) or calls.summary_behind(report):
            moved |= {calls.all[n].id: report.at - _TICK for n in calls.take(run, turn_of_call)}
    return [one._replace(at=moved[one.id]) if one.id in moved else one for one in accounts.spends]


class _Calls:
    """A session's own, in order. Each belongs to at most one report."""

    def __init__(self, calls: list[Spend]) -> None:
        self.all = calls
        self._taken: set[int] = set()
        self._inputs = list(accumulate((one.counts.input for one in calls), initial=0))
        self._outputs = list(accumulate((one.counts.output for one in calls), initial=0))
        self._starts = {size: n for n, size in enumerate(self._inputs)}

    def nearest_first(self, report: TurnUsage) -> Iterator[int]:
        """Of the calls that a run as large as the report could end with."""
        wanted = report.counts.input
        ends = (n for n, size in enumerate(self._inputs[1:]) if size - wanted in self._starts)
        return iter(sorted(ends, key=lambda n: abs(self.all[n].at - report.at)))

    def runs_like(self, report: TurnUsage, ends: Iterator[int]) -> Iterator[range]:
        """Calls in a row that add up to the report. It may be of its turn's last call alone."""
        for last in ends:
            first = self._starts.get(self._inputs[last + 1] - report.counts.input, last + 1)
            run = range(first, last + 1)
            output = self._outputs[last + 1] - self._outputs[first]
            if run and output == report.counts.output and self._taken.isdisjoint(run):
                yield run

    def summary_behind(self, report: TurnUsage) -> range | None:
        """After `/compact`, goose gives the new fill as the turn's input, and no output."""
        if report.counts.output:
            return None
        free = (n for n, one in enumerate(self.all) if not (one.resumes or n in self._taken))
        nearest = min(free, key=lambda n: abs(self.all[n].at - report.at), default=None)
        return None if nearest is None else range(nearest, nearest + 1)

    def take(self, run: range, turn_of_call: list[int]) -> range:
        """Takes them with the calls that led up to them, and returns all of those."""
        first = run.start
        while first and first - 1 not in self._taken:
            if turn_of_call[first - 1] != turn_of_call[run.start]:
                break
            first -= 1
        self._taken.update(run)
        return range(first, run.stop)
