"""Where two accounts cover the same calls, which of them the reports count.

Turn usage counts only in a session with no request rows. Reported cost counts only in a family
with no priced request, and there only the topmost reporter's.
"""

from django.db.models import QuerySet

from sessions_app.ledger.family import Subagents
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Session, Turn
from sessions_app.models.session_set import SessionSet


def settle(regrouped: set[int], sessions: SessionSet, tallies: Tallies) -> None:
    """For sessions, already saved, whose standing in those rules may have changed."""
    chains = ([s, *sessions.parents_of(s)] for s in sessions.by_id(regrouped).values())
    heads = {chain[-1] for chain in chains}
    subagents = Subagents(heads)
    for head in heads:
        reporters = subagents.counted_reporters(head)
        for member in (head, *subagents.below(head)):
            for flag, rows, counted in verdicts(member, member in reporters):
                if counted != getattr(member.totals, flag):
                    session = sessions.one(member.pk)
                    setattr(session.totals, flag, counted)
                    sessions.touch(session)
                    _recount(rows, counted, tallies)


def verdicts(
    session: Session, is_reporter: bool
) -> list[tuple[str, QuerySet[Turn] | QuerySet[Charge], bool]]:
    found: list[tuple[str, QuerySet[Turn] | QuerySet[Charge], bool]] = []
    if session.totals.turns.requests:
        found.append(("turns_counted", session.turns.all(), not session.totals.rows.requests))
    if session.meter.costs:
        found.append(("charges_counted", session.charges.all(), is_reporter))
    return found


def _recount(rows: QuerySet[Turn] | QuerySet[Charge], counted: bool, tallies: Tallies) -> None:
    for row in rows:
        tallies.count(row, sign=-1)
        row.counted = counted
        tallies.count(row)
    rows.update(counted=counted)
