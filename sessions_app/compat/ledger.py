"""How accounts were chosen among before `core.reconcile`, each built on that rule."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db.models import QuerySet

from sessions_app.core.ledger import Counts
from sessions_app.ledger.accounts import BEGINNING
from sessions_app.ledger.precedence import settle_accounts
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Claim, Session, Turn
from sessions_app.models.session_set import SessionSet


def settle(regrouped: set[int], sessions: SessionSet, tallies: Tallies) -> None:
    changed = dict.fromkeys(regrouped, BEGINNING)
    settle_accounts(changed, sessions, tallies, Pricing())


def settle_counters(
    affected: set[int], earliest: Mapping[int, datetime], sessions: SessionSet, tallies: Tallies
) -> None:
    settle(affected, sessions, tallies)


def shares(stretches: QuerySet[Claim]) -> Iterator[tuple[Claim, Counts]]:
    return ((claim, claim.counts) for claim in stretches)


def verdicts(
    session: Session, is_reporter: bool
) -> list[tuple[str, QuerySet[Turn] | QuerySet[Charge], bool]]:
    found: list[tuple[str, QuerySet[Turn] | QuerySet[Charge], bool]] = []
    if session.totals.turn_reports:
        found.append(("turns_counted", session.turns.all(), bool(session.totals.turns.requests)))
    if session.meter.costs:
        found.append(("charges_counted", session.charges.all(), is_reporter))
    return found
