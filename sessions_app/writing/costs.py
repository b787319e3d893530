"""Storing a running cost's rises as they would be if every event had come in order of time."""

import json
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from sessions_app.core.running_cost import holds_more, rise_to
from sessions_app.core.server_events import CostAmended
from sessions_app.ledger.accounts import BEGINNING
from sessions_app.ledger.labels import labels_of
from sessions_app.models import Session
from sessions_app.writing.history import parsed
from sessions_app.writing.writers import Writers
from ullage.events import AGENTS_WHOSE_FORKS_INHERIT_COST, Cost, Open

_IN_ORDER = attrgetter("at", "cost.amount")


class Reading(NamedTuple):
    at: datetime
    cost: Cost
    used: int = 0
    only_starts: bool = False
    """An `opening_cost`, which is never a rise."""


def charge(
    writers: Writers,
    session: Session,
    reading: Reading,
    rise: Decimal,
    counted: Decimal,
    *,
    is_first: bool,
    **labels: str,
) -> None:
    """`counted` is the sum of the rises, up to and with this one."""
    at, cost, used, _ = reading
    fields = {
        **labels,
        "whole_session": cost.whole_session and is_first,
        "after_opening": holds_more(cost, counted),
    }
    writers.ledger.charge(
        session, rise, cost.currency, at, counter=cost.amount, used=used, **fields
    )


def place_late(writers: Writers, session: Session, late: Reading) -> None:
    """It rose from the reading before it, and the reading after it rose from it."""
    _flush(writers)
    currency = late.cost.currency
    before, after = _last_by(session, currency, late.at), _next(session, currency, late.at)
    if after is None or _lacks_counters(session, before):
        return
    if before and before.cost.amount == late.cost.amount:
        return
    # Of two at one instant, the lower came first.
    if before and before.at == late.at and before.cost.amount > late.cost.amount:
        return
    previous = before.cost.amount if before else _start_of(session, after)
    _set_rise(writers, session, late, previous)
    _set_rise(writers, session, after, late.cost.amount)


def start_fork(writers: Writers, fork: Session, newest: Reading | None = None) -> None:
    """Its counter starts where its origin's stood at the time, whichever was heard of first."""
    if not (_inherits(fork) and fork.forked_at):
        return
    _flush(writers)
    origins = writers.sessions.origins_of(fork)
    for currency in {name for origin in origins for name in origin.meter.cost_counters}:
        start = _inherited(fork, origins, currency, newest)
        if start is None:
            continue
        if (first := _next(fork, currency, BEGINNING)) is None:
            writers.meters.tell(fork, CostAmended(currency, starts_at=start))
        elif not _lacks_counters(fork, None):
            _set_rise(writers, fork, first, start)


def pass_to_forks(writers: Writers, origin: Session, newest: Reading | None = None) -> None:
    """`newest` is the origin's reading in hand, which its history does not hold yet."""
    if not (_inherits(origin) and origin.meter.cost_counters):
        return
    writers.sessions.by_id(origin.forks.values_list("pk", flat=True))
    for fork in writers.sessions.loaded():
        is_later = fork.forked_at and (newest is None or newest.at <= fork.forked_at)
        if fork.forked_from_id == origin.pk and is_later:
            start_fork(writers, fork, newest)


def _inherits(session: Session) -> bool:
    return session.meter.agent.casefold() in AGENTS_WHOSE_FORKS_INHERIT_COST


def _inherited(
    fork: Session, origins: list[Session], currency: str, newest: Reading | None
) -> Decimal | None:
    """None where the origin's readings were stored without their figures."""
    at = fork.forked_at
    for origin in origins:
        if at is None:
            return None
        last = _last_by(origin, currency, at)
        if newest and newest.cost.currency == currency and not (last and last.at > newest.at):
            last = newest
        if _lacks_counters(origin, last):
            return None
        if last:
            return last.cost.amount
        at = origin.forked_at
    return Decimal(0)


def _start_of(session: Session, first: Reading) -> Decimal | None:
    """Where the counter stood before its first reading, if that was not at nothing."""
    if session.forked_from_id is None or not _inherits(session):
        return None
    charges = session.charges.filter(currency=first.cost.currency, at=first.at)
    return first.cost.amount - sum(map(Decimal, charges.values_list("amount", flat=True)))


def _set_rise(
    writers: Writers, session: Session, reading: Reading, previous: Decimal | None
) -> None:
    if reading.only_starts:
        return
    writers.ledger.flush()
    cost, rise = reading.cost, rise_to(reading.cost, previous)
    charges, was = session.charges.filter(currency=cost.currency), Decimal(0)
    labels = {}
    for stored in charges.filter(at=reading.at):
        if Decimal(stored.counter) == cost.amount:
            was += Decimal(stored.amount)
            labels = {name: getattr(stored, name) for name in labels_of(session)}
            writers.ledger.withdraw(stored)
    if rise:
        earlier = charges.filter(at__lte=reading.at).values_list("amount", flat=True)
        counted = sum(map(Decimal, earlier if cost.whole_session else ()), rise)
        charge(writers, session, reading, rise, counted, is_first=previous is None, **labels)
    writers.meters.tell(session, CostAmended(cost.currency, by=rise - was))


def _flush(writers: Writers) -> None:
    writers.history.save()
    writers.ledger.flush()


def _lacks_counters(session: Session, since: Reading | None) -> bool:
    """An earlier release stored only the rises."""
    return session.charges.filter(counter="", at__gt=since.at if since else BEGINNING).exists()


def _last_by(session: Session, currency: str, at: datetime) -> Reading | None:
    found = _nearest(session, currency, Q(at__lte=at), "-at")
    return max(chain(*found), key=_IN_ORDER, default=None)


def _next(session: Session, currency: str, at: datetime) -> Reading | None:
    """Of several at one instant, the first to arrive holds the rise from before it."""
    told, charged = _nearest(session, currency, Q(at__gt=at), "at")
    return min([*told[:1], *charged], key=_IN_ORDER, default=None)


def _nearest(session: Session, currency: str, when: Q, order: str) -> list[list[Reading]]:
    """From both: old history is thinned, and a reading that was no rise leaves no charge."""
    return [list(read(session, currency, when, order)) for read in (_told, _charged)]


def _told(session: Session, currency: str, when: Q, order: str) -> Iterator[Reading]:
    kinds = ("usage_update", "cost_update", "open")
    named = f'"currency":{json.dumps(currency, ensure_ascii=False)}'
    told = session.events.filter(when, type__in=kinds, data__contains=named)
    for at, data in _first_instant(told.order_by(order, "pk").values_list("at", "data")):
        event = parsed(data)
        cost = event.opening_cost if isinstance(event, Open) else getattr(event, "cost", None)
        if cost and cost.currency == currency:
            yield Reading(at, cost, getattr(event, "used", 0), isinstance(event, Open))


def _charged(session: Session, currency: str, when: Q, order: str) -> Iterator[Reading]:
    charges = session.charges.filter(when, currency=currency).exclude(counter="").order_by(order)
    columns = ("at", "counter", "used", "whole_session", "after_opening")
    for at, counter, used, *flags in _first_instant(charges.values_list(*columns)):
        cost = Cost(amount=Decimal(counter), currency=currency, whole_session=any(flags))
        yield Reading(at, cost, used)


def _first_instant(rows: QuerySet[Any, Any]) -> list[Any]:
    """The rows whose first column, their time, is the first row's."""
    first = list(rows[:2])
    is_shared = len(first) > 1 and first[0][0] == first[1][0]
    return list(rows.filter(at=first[0][0])) if is_shared else first[:1]
