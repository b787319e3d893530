"""The one rule among several accounts of the same calls.

- Requests always count. Any other account adds only what it holds beyond them, turn by turn.
- A turn costs the estimate where priced requests cover it, else the larger of that and the rise in
  the reported cost.
- The result depends on times and figures alone, and not on order or on repeats.
"""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from sessions_app.core.accounts import (
    USD,
    Accounts,
    Counter,
    PriceOfSum,
    Rise,
    Share,
    Shares,
    Spend,
    TurnUsage,
)
from sessions_app.core.ledger import Counts, total
from sessions_app.core.pairing import in_their_turns
from sessions_app.core.turns import AFTER, CALL, REPORT, Moment, turn_starts

LAG = timedelta(seconds=5)
"""How much later than a report the calls that it includes may be stamped."""
COVERING_SHARE = 0.95
"""Of the fill. Requests that add up to less cannot be all that a turn made."""

FIRST: Moment = (datetime.min.replace(tzinfo=UTC), REPORT)
LAST: Moment = (datetime.max.replace(tzinfo=UTC), AFTER)

Report = TypeVar("Report", TurnUsage, Rise)
_AT = attrgetter("at")


def reconcile(accounts: Accounts, price: PriceOfSum) -> Shares:
    if accounts.pairs_by_counts:
        accounts = accounts._replace(spends=in_their_turns(accounts, cuts_of(accounts)))
    return _Reconciler(accounts, price).run()


def cuts_of(accounts: Accounts) -> list[Moment]:
    """Where one turn ends and the next begins."""
    starts = turn_starts(accounts.marks)
    first = starts[0] if starts else LAST
    turns = sorted(one.at for one in accounts.turns if (one.at, REPORT) < first)
    rises = sorted((one for one in accounts.rises if (one.at, REPORT) < first), key=_AT)
    calls = sorted((one for one in accounts.spends if one.own_call), key=_AT)
    # Where no turn is reported, each report ends one.
    ends = _ends_of_usage(turns, rises, calls) if turns else _ends_of_readings(rises, calls)
    if ends:
        ends[-1] += LAG
    return [*(min((end, AFTER), first) for end in ends), *starts]


def _ends_of_usage(turns: list[datetime], rises: list[Rise], calls: list[Spend]) -> list[datetime]:
    """A turn's cost may be reported just after its usage."""
    ends = []
    for at, following in zip(turns, [*turns[1:], LAST[0]], strict=True):
        next_call = _first_after(calls, at)
        before = min(following, at + LAG, next_call.at if next_call else LAST[0])
        rise = _first_after(rises, at)
        ends.append(rise.at if rise and rise.at < before else at)
    return ends


def _ends_of_readings(rises: list[Rise], calls: list[Spend]) -> list[datetime]:
    """The call that gave a reading may be reported just after it."""
    ends: list[datetime] = []
    for rise, following in zip(rises, [*(one.at for one in rises[1:]), LAST[0]], strict=False):
        place = bisect_right(calls, rise.at, key=_AT)
        had_its_call = place and _gave(calls[place - 1], rise)
        had_its_call = had_its_call and not (ends and calls[place - 1].at <= ends[-1])
        late = _first_after(calls, rise.at)
        if not had_its_call and late and _gave(late, rise) and late.at < following:
            ends.append(late.at)
        else:
            ends.append(rise.at)
    return ends


def _gave(call: Spend, reading: Rise) -> bool:
    return reading.used in (call.counts.tokens, call.counts.input)


Timed = TypeVar("Timed", Spend, Rise)


def _first_after(timed: list[Timed], at: datetime) -> Timed | None:
    place = bisect_right(timed, at, key=_AT)
    return timed[place] if place < len(timed) else None


class _Reconciler:
    """From the most exact account to the least. Each share joins what the next is set against."""

    def __init__(self, accounts: Accounts, price: PriceOfSum) -> None:
        self._accounts, self._price = accounts, price
        self._bounds = [FIRST, *cuts_of(accounts), LAST]
        self._known = sorted(((one.at, CALL), n, one) for n, one in enumerate(accounts.spends))
        self._shares = Shares()

    def run(self) -> Shares:
        turns, rises = self._by_turn(self._accounts.turns), self._by_turn(self._accounts.rises)
        for turn, usage in turns.items():
            currencies = {rise.currency for rise in rises.get(turn, ())}
            # Dollars beside an agent's credits would be the same cost twice.
            self._count_usage(turn, usage, in_dollars=not currencies or USD in currencies)

        # By where they end, since a wide one may take in the shares of those before it.
        counters = [(self._end_of(counter), counter) for counter in self._accounts.counters]
        counters.sort(key=lambda pair: (pair[0], pair[1].since), reverse=True)
        for turn, span in self._spans(rises).items():
            while counters and counters[-1][0] < self._bounds[turn + 1]:
                self._count_counter(*counters.pop())
            self._count_rises(turn, span, rises[turn], turns.get(turn, []))
        while counters:
            self._count_counter(*counters.pop())
        return self._shares

    def _spans(self, rises: dict[int, list[Rise]]) -> dict[int, list[Moment]]:
        """A running cost that goes on from its last reading holds all that was spent since."""
        spans = {turn: self._bounds[turn : turn + 2] for turn in sorted(rises)}
        for turn, following in pairwise(spans):
            if _goes_on(last := rises[turn][-1], rises[following][0]):
                spans[turn][1] = spans[following][0] = min(spans[turn][1], (last.at + LAG, AFTER))
        return spans

    def _by_turn(self, reports: Sequence[Report]) -> dict[int, list[Report]]:
        grouped = defaultdict(list)
        for report in sorted(reports, key=_AT):
            grouped[bisect_right(self._bounds, (report.at, REPORT)) - 1].append(report)
        return grouped

    def _count_usage(self, turn: int, usage: list[TurnUsage], *, in_dollars: bool) -> None:
        """A turn's usage leaves out its subagents' calls, so only its own are set against it."""
        spent = self._between(*self._bounds[turn : turn + 2])
        calls = total(one.counts for one in spent if one.own_call)
        seen = set()
        for report in usage:
            if (identity := (report.at, report.counts.values())) in seen:
                self._shares.by_id[report.id] = Share()
                continue
            seen.add(identity)
            left = _beyond(report.counts, calls) if calls.tokens else report.counts
            calls = calls.beyond(report.counts)
            names = (report.provider, report.model) if in_dollars else ("", "")
            self._add_tokens(report.id, (report.at, REPORT), left, *names)

    def _count_rises(
        self, turn: int, span: list[Moment], rises: list[Rise], usage: list[TurnUsage]
    ) -> None:
        in_turn = self._between(*self._bounds[turn : turn + 2])
        calls = total(one.counts for one in in_turn if one.own_call)
        start, end = span
        if any(rise.whole_session for rise in rises):
            start = FIRST
        spent = [one for one in self._between(start, end) if not one.deleted]
        fill = next((rise.used for rise in reversed(rises) if rise.used), 0)
        is_covered = (
            calls.tokens >= max(COVERING_SHARE * fill, 1)
            and not any(self._shares.by_id[report.id].counts.tokens for report in usage)
            and all(one.cost is not None and not one.partial for one in spent)
        )
        counted = {rise.currency: _money(spent, rise.currency) for rise in rises}
        for rise in rises:
            extra = 0 if is_covered else max(rise.amount - counted[rise.currency], 0)
            counted[rise.currency] = max(counted[rise.currency] - rise.amount, 0)
            self._add_money(rise.id, (rise.at, REPORT), extra, rise.currency)
        if not is_covered:
            reported_by = max([rises[-1].at, *(report.at for report in usage)]) + LAG
            self._bill(one for one in spent if one.at <= reported_by)

    def _end_of(self, counter: Counter) -> Moment:
        """A subagent may go on after its parent's last record, so it runs to the next call.

        Where that takes in too much, the share is too small, and never too large.
        """
        later = self._between((counter.at, AFTER), LAST)
        until = next((one.at for one in later if one.resumes), None)
        self._shares.counted_until[counter.id] = until
        return (until, REPORT) if until else LAST

    def _count_counter(self, end: Moment, counter: Counter) -> None:
        start, booked = (counter.since, REPORT), (counter.at, REPORT)
        spent = self._between(start, end)
        left = unexplained = _beyond(counter.counts, total(one.counts for one in spent))
        # Only the total is sure: the counter may spell a model otherwise than its requests do.
        models = sorted(counter.models, key=attrgetter("model"))
        for part in models:
            known = total(one.counts for one in spent if one.model == part.model)
            wanted = _beyond(part.counts, known)
            taken = wanted - _beyond(wanted, left)
            taken = taken if taken.tokens else Counts()
            self._add_tokens(part.id, booked, taken, part.provider, part.model)
            left = _beyond(left, taken)
        self._add_tokens(counter.id, booked, left, "", "")

        spent = self._between(start, end)
        if not unexplained.tokens and all(s.cost is not None and not s.partial for s in spent):
            return
        extra = sum(part.cost or 0 for part in models) - _money(spent, USD)
        for part in models:
            known_cost = _money((one for one in spent if one.model == part.model), USD)
            extra -= (share := max(min((part.cost or 0) - known_cost, extra), 0))
            self._add_money(part.id, booked, share, USD, part.model)
        if models and all(part.cost or not part.counts.tokens for part in models):
            self._bill(one for one in spent if one.at <= counter.at)

    def _between(self, start: Moment, end: Moment) -> list[Spend]:
        first, last = (bisect_left(self._known, (moment,)) for moment in (start, end))
        return [spend for _, _, spend in self._known[first:last]]

    def _add_tokens(
        self, key: Hashable, when: Moment, counts: Counts, provider: str, model: str
    ) -> None:
        estimate = self._price(provider, model, when[0], counts) if counts.tokens else None
        self._shares.by_id[key] = Share(counts, estimate)
        if counts.tokens:
            self._add(when, Spend(key, when[0], counts, estimate, model))

    def _add_money(
        self, key: Hashable, when: Moment, amount: int, currency: str, model: str = ""
    ) -> None:
        self._shares.by_id.setdefault(key, Share()).reported = amount
        if amount:
            self._add(when, Spend(key, when[0], Counts(), amount, model, currency))

    def _add(self, when: Moment, share: Spend) -> None:
        insort(self._known, (when, len(self._known), share._replace(own_call=False, resumes=False)))

    def _bill(self, spent: Iterable[Spend]) -> None:
        self._shares.billed |= {one.id for one in spent if one.cost is None and not one.deleted}


def _goes_on(before: Rise, rise: Rise) -> bool:
    if before.rose_to is None or before.currency != rise.currency:
        return False
    return before.rose_to + rise.amount == rise.rose_to


def _money(spent: Iterable[Spend], currency: str) -> int:
    return sum(one.cost or 0 for one in spent if one.currency == currency)


def _beyond(whole: Counts, part: Counts) -> Counts:
    """It names no request, and its details never exceed the counts that they are part of."""
    left = whole.beyond(part)
    read = min(left.cache_read, left.input)
    written = min(left.cache_write, left.input - read)
    return Counts(0, left.input, left.output, read, written, min(left.reasoning, left.output))
