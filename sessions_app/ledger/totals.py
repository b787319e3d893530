"""Keeping sessions' totals and the tallies in step with the rows, through one transaction."""

from datetime import datetime

from sessions_app.ledger import claims, counters, precedence
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Request, Session
from sessions_app.models.session_set import SessionSet


class RunningTotals:
    """Sums move at once. What depends on a whole family is judged again at `save`."""

    def __init__(self, sessions: SessionSet) -> None:
        self.affected: set[int] = set()
        """Sessions whose requests or relatives changed."""
        self.regrouped: set[int] = set()
        """Sessions for which another of their accounts may now be the one that counts."""
        self.earliest: dict[int, datetime] = {}
        """For each user, the oldest time at which their usage changed."""
        self.tallies = Tallies()
        self._sessions = sessions

    def count(self, row: Request, sign: int) -> None:
        """Add a request or, with a sign of -1, take it out again."""
        session = self._sessions.one(row.session_id)
        totals = session.totals
        totals.count_row(row.counts, row.model, row.cost, sign=sign, partial=row.lower_bound)
        self._changed_at(row.user_id, row.at)
        # Its first row or its first priced row has come, or the last has gone.
        count, edge = totals.rows.requests, max(sign, 0)
        if count == edge or (
            row.cost is not None and count - sum(totals.unpriced.values()) == edge
        ):
            self.regrouped.add(session.id)
        self.tallies.count(row, sign)
        self._sessions.touch(session)
        self.affected.add(session.id)

    def regroup(self, session: Session) -> None:
        """Its family has changed, so whatever is derived from that is judged again."""
        self.regrouped.add(session.pk)
        self.affected.add(session.pk)
        self._changed_at(session.user_id, session.created_at)

    def save(self) -> None:
        """The rows must be written first."""
        sessions, tallies = self._sessions, self.tallies
        sessions.save()  # The next three read the family links from the database.
        claims.settle(self.affected, sessions, tallies)
        counters.settle(self.affected, self.earliest, sessions, tallies)
        precedence.settle(self.regrouped, sessions, tallies)
        sessions.save()
        tallies.add_to_stored()

    def _changed_at(self, user_id: int, at: datetime) -> None:
        if user_id not in self.earliest or at < self.earliest[user_id]:
            self.earliest[user_id] = at
