"""Keeping sessions' totals and the tallies in step with the rows, through one transaction."""

from datetime import datetime

from sessions_app.ledger import claims, precedence
from sessions_app.ledger.accounts import BEGINNING
from sessions_app.ledger.pricing import Pricing
from sessions_app.ledger.tallies import Tallies
from sessions_app.models import Charge, Request, Session, Turn
from sessions_app.models.session_set import SessionSet


class RunningTotals:
    """Sums move at once. What depends on other rows is judged again at `save`."""

    def __init__(self, sessions: SessionSet, pricing: Pricing) -> None:
        self.affected: set[int] = set()
        """Sessions whose relatives or saved runs changed."""
        self._with_requests: set[int] = set()
        self._requests = claims.ChangedRequests()
        self.tallies = Tallies()
        self._changed: dict[int, datetime] = {}
        self._charged: dict[int, datetime] = {}
        self.sessions = self._sessions = sessions
        self._pricing = pricing

    def count(self, row: Request | Turn | Charge, sign: int) -> None:
        """Add a row or, with a sign of -1, take it out again."""
        session = self._sessions.one(row.session_id)
        row.add_to(session.totals, sign)
        self.tallies.count(row, sign)
        self._sessions.touch(session)
        if type(row) is Charge:
            _note(self._charged, session.id, row.at)
        else:
            _note(self._changed, session.id, row.at)
        if type(row) is Request:
            session.revision += 1
            self._with_requests.add(session.id)
            self._requests.note(row, session)

    def judge_from(self, session: Session, at: datetime) -> None:
        """Something that decides among its accounts has changed, as of this time."""
        _note(self._changed, session.id, at)

    def regroup(self, session: Session) -> None:
        """Its family or the prices have changed, so all that is derived is judged again."""
        self.affected.add(session.pk)
        session.revision += 1
        self._sessions.touch(session)
        self.judge_from(session, BEGINNING)

    def save(self) -> None:
        """The rows, and the history of turns, must be written first."""
        sessions, tallies = self._sessions, self.tallies
        sessions.save()  # What follows reads the family links from the database.
        claims.settle(self.affected, sessions, tallies)
        claims.settle(self._with_requests - self.affected, sessions, tallies, self._requests)
        for pk in self._contested_charges():
            _note(self._changed, pk, self._charged[pk])
        precedence.settle_accounts(self._changed, sessions, tallies, self._pricing)
        sessions.save()
        tallies.add_to_stored()

    def _contested_charges(self) -> set[int]:
        """A rise counts in full, as it was stored, where nothing else tells of the same calls."""
        if not self._charged:
            return set()
        parents = Session.objects.filter(parent__in=self._charged).values_list("parent", flat=True)
        return set(parents) | {
            pk
            for pk, session in self._sessions.by_id(self._charged).items()
            if session.parent_id
            or session.forked_from_id
            or session.totals.own.tokens
            or session.totals.estimated
        }


def _note(times: dict[int, datetime], pk: int, at: datetime) -> None:
    if pk not in times or at < times[pk]:
        times[pk] = at
