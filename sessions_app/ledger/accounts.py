"""Reading a session's accounts for `core.reconcile`: all of them, or only those of late."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter

from django.db.models import Max, Q

from sessions_app.core import accounts as core
from sessions_app.core.agents import PAIRED_BY_COUNTS, RUN_BY_GOOSE, canonical
from sessions_app.core.identity import RECORDS
from sessions_app.core.ledger import COUNT_NAMES, Counts, pico
from sessions_app.core.reconcile import FIRST, LAG
from sessions_app.core.turns import StateMark, turn_starts
from sessions_app.ledger import many_subagents
from sessions_app.ledger.family import below, namesakes
from sessions_app.ledger.removal import deleted_requests
from sessions_app.models import Charge, Claim, Request, Session, Turn
from sessions_app.models.ledger import Usage

BEGINNING = FIRST[0]
MARKS_LOOKED_BACK = 24
_MARGIN = 4
"""Turns. A change can move the end of the one before, and the first one read may be cut short."""
_GAPS_CROSSED = 3
_LOSES_READINGS = "claude-code"
"""Its status line spools nothing, and it gives every call a cost."""

RowId = tuple[type[Usage], int]


class Accounts:
    """With `changed_at`, only as far back as a change at that time can matter."""

    def __init__(
        self,
        session: Session,
        changed_at: datetime = BEGINNING,
        costs: Mapping[int, int | None] | None = None,
    ) -> None:
        """`costs` are by request id, and stand in for the stored ones."""
        self._session, self._costs = session, costs or {}
        self.rows: dict[RowId, Turn | Claim | Charge] = {}
        """The session's own, whose shares are to be decided."""
        self.billed_by: dict[RowId, int | None] = {}
        """For all that has no price."""

        if by_counts := is_paired_by_counts(session):
            changed_at = BEGINNING  # A turn's requests may be anywhere.
        stretches = session.claims.exclude(since=None)
        reaching = stretches.filter(Q(until=None) | Q(until__gte=changed_at), model="")
        changed_at = min([changed_at, *filter(None, reaching.values_list("since", flat=True))])
        self.read_from, self.sure_from = self._window(changed_at)
        """What is decided for times before `sure_from` rests on too little to be used."""
        recent = Q(at__gte=self.read_from)
        # Both decide for times before the window, and for times within it.
        if (
            session.charges.filter(at__gte=self.sure_from, whole_session=True).exists()
            or stretches.filter(since__lt=self.sure_from, at__gte=self.read_from).exists()
        ):
            self.read_from = self.sure_from = BEGINNING
            recent = Q()

        claims = list(stretches.filter(since__gte=self.sure_from).order_by("since", "model"))
        turns, charges = session.turns.filter(recent), session.charges.filter(recent)
        own: list[Turn | Claim | Charge] = [*turns.order_by("pk"), *charges.order_by("pk"), *claims]
        self.rows = {id_of(row): row for row in own}
        self.accounts = core.Accounts(
            list(self._spends(has_counters=bool(claims))),
            self._marks(recent) if len(self.rows) > len(claims) else [],
            [_usage(row) for row in self.rows.values() if isinstance(row, Turn)],
            [_rise(row) for row in own if isinstance(row, Charge) and not self._is_inherited(row)],
            [_counter(list(rows)) for _, rows in groupby(claims, attrgetter("since"))],
            by_counts,
        )

    def leaves_out_its_start(self, charge: Charge) -> bool:
        """Unless that is a fork's origin's, or the agent's records tell what it was spent on."""
        if not charge.after_opening or self._session.forked_from_id is not None:
            return False
        return self._recorded_from is None or charge.at < self._recorded_from

    @cached_property
    def _recorded_from(self) -> datetime | None:
        recorded = self._session.requests.filter(reporter=RECORDS).order_by("at")
        return recorded.values_list("at", flat=True).first()

    def _is_inherited(self, charge: Charge) -> bool:
        """A fork's first figure may hold its origin's cost."""
        return charge.whole_session and self._session.forked_from_id is not None

    def _window(self, changed_at: datetime, gaps: int = 0) -> tuple[datetime, datetime]:
        if changed_at == BEGINNING or gaps > _GAPS_CROSSED:
            return BEGINNING, BEGINNING
        before = Q(at__lt=changed_at - LAG)
        if _has_started_a_turn(self._session, changed_at - LAG):
            marks = self._marks(before, newest=MARKS_LOOKED_BACK)
            # Whether a tap was in mid-turn decides what the marks of a watcher mean.
            if all(mark.secondhand for mark in marks):
                heard = before & ~Q(data__contains='"secondhand":true')
                if any(mark.state != "idle" for mark in self._marks(heard, newest=1)):
                    return BEGINNING, BEGINNING
            last_idle = [m.at for m in marks if m.state == "idle" and not m.secondhand]
            known_from = min(last_idle, default=BEGINNING)
            cuts = [at for at, _ in turn_starts(marks) if at > known_from][1:]
            if len(cuts) >= _MARGIN and (read_at := self._reading_before_gap(cuts[-3:])):
                return self._window(read_at, gaps + 1)
        else:
            # As in `cuts_of`: readings end turns only where no turn's usage does.
            ends = (
                self._session.turns if self._session.totals.turn_reports else self._session.charges
            )
            earlier = ends.filter(before).order_by("-at")
            cuts = sorted(set(earlier.values_list("at", flat=True)[: 2 * _MARGIN]))
        if len(cuts) < _MARGIN:
            return BEGINNING, BEGINNING
        return cuts[-_MARGIN], cuts[-2]

    def _reading_before_gap(self, cuts: list[datetime]) -> datetime | None:
        """A rise reaches back over turns that had none, so a window cannot begin among them."""
        if not self._session.meter.costs:
            return None
        charges = self._session.charges.filter(agent=_LOSES_READINGS)
        times = charges.order_by("-at").values_list("at", flat=True)
        recent = list(times.filter(at__gt=cuts[0]))
        if not recent or all(any(a < at < b for at in recent) for a, b in pairwise(cuts)):
            return None
        earlier: datetime | None = times.filter(at__lte=cuts[1]).first()
        return earlier

    def _marks(self, when: Q, newest: int | None = None) -> list[StateMark]:
        events = self._session.events.filter(when, type="state").order_by("-at")
        sent = ((at, json.loads(data)) for at, data in events.values_list("at", "data")[:newest])
        return [StateMark(at, e["state"], e.get("secondhand", False)) for at, e in sent]

    def _spends(self, *, has_counters: bool) -> Iterator[core.Spend]:
        own, is_goose = self._session.pk, canonical(self._session.meter.agent) == "goose"
        # The turns of an agent that only runs another are made of that one's calls.
        wraps = is_goose and self._session.turns.filter(provider__in=RUN_BY_GOOSE).exists()
        # A counter may be explained by what another source reports under the same name.
        heads = {own}
        if has_counters and not is_goose:  # Its names repeat on each machine.
            heads.update(namesakes([self._session]).values_list("pk", flat=True))
        family = many_subagents.at_work_since(heads, self._session.user_id, self.read_from)
        recent = Q(at__gte=self.read_from)
        columns = ("pk", "session", "at", "cost", "billed_by", "model", "lower_bound", "context")
        requests = Request.objects.filter(recent, session__in=family)
        for (
            pk,
            session,
            at,
            cost,
            billed_by,
            model,
            partial,
            context,
            *counts,
        ) in requests.values_list(*columns, *COUNT_NAMES):
            cost = self._costs.get(pk, cost)
            if cost is None:
                self.billed_by[Request, pk] = billed_by
            yield core.Spend(
                (Request, pk),
                at,
                Counts(*counts),
                cost,
                model,
                core.USD,
                session == own or wraps,
                partial,
                context and session in heads,
            )

        if others := family - heads:
            for kind in (Turn, Claim, Charge):
                for row in kind.objects.filter(recent, session__in=others):
                    yield from self._share_of_subagent(row)
        if has_counters:
            for deleted in deleted_requests(below(heads)):
                for gone in deleted.filter(recent):
                    yield _elsewhere(gone, gone.counts, gone.cost)._replace(deleted=True)

    def _share_of_subagent(self, row: Turn | Claim | Charge) -> Iterator[core.Spend]:
        if not isinstance(row, Charge) and row.counts.tokens:
            if row.cost is None:
                self.billed_by[id_of(row)] = row.billed_by
            yield _elsewhere(row, row.counts, row.cost)
        if isinstance(row, Claim) and row.reported:
            yield _elsewhere(row, Counts(), row.reported)
        elif isinstance(row, Charge) and row.counted:
            yield _elsewhere(row, Counts(), pico(Decimal(row.reported)), row.currency)


def is_paired_by_counts(session: Session) -> bool:
    totals = session.totals
    has_both = bool(totals.turn_reports and totals.rows.requests)
    return has_both and canonical(session.meter.agent) in PAIRED_BY_COUNTS


def is_past_reports(session: Session, changed_at: datetime) -> bool:
    """Whether a change is too late to bear on any turn usage or reported cost.

    Where no turn is marked, the last report ends one, by the next call at the latest.
    """
    times = [rows.aggregate(at=Max("at"))["at"] for rows in (session.turns, session.charges)]
    last = max(filter(None, times), default=None)
    return (
        last is not None
        and not is_paired_by_counts(session)
        and last < changed_at
        and not _has_started_a_turn(session, changed_at)
        and session.requests.filter(at__gt=last, at__lt=changed_at - LAG).exists()
    )


def _has_started_a_turn(session: Session, before: datetime) -> bool:
    marks = session.events.filter(type="state", at__lt=before).order_by("-at")
    return marks.filter(data__contains='"working"').exists()


def id_of(row: Usage) -> RowId:
    return type(row), row.pk


def _elsewhere(row: Usage, counts: Counts, cost: int | None, unit: str = core.USD) -> core.Spend:
    return core.Spend(id_of(row), row.at, counts, cost, row.model, unit, False, resumes=False)


def _usage(row: Turn) -> core.TurnUsage:
    return core.TurnUsage(id_of(row), row.at, Counts(*row.stated), row.provider, row.model)


def _rise(row: Charge) -> core.Rise:
    amount = pico(Decimal(row.amount))
    rose_to = pico(Decimal(row.counter)) if row.counter and row.agent == _LOSES_READINGS else None
    return core.Rise(id_of(row), row.at, amount, row.currency, row.used, row.whole_session, rose_to)


def _counter(rows: list[Claim]) -> core.Counter:
    whole, *parts = rows
    models = [
        core.ModelCount(
            id_of(row), Counts(*row.remainder), row.provider, row.model, row.stated_cost
        )
        for row in parts
    ]
    return core.Counter(
        id_of(whole), whole.since or whole.at, whole.at, Counts(*whole.remainder), models
    )
