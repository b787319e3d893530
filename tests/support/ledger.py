from contextlib import contextmanager

from django.utils import timezone

from sessions_app.core.ledger import Counts
from sessions_app.ledger.audit import discrepancies, tallied_days, tally_discrepancies
from sessions_app.ledger.family import Subagents, inherited
from sessions_app.ledger.report import UsageReport
from sessions_app.models import Session, Token
from sessions_app.models.viewer import Viewer
from sessions_app.writing.applier import EventApplier
from sessions_app.writing.submissions import Sender, Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer
from tests.support import event
from ullage.events import parse_event


def request(key, tokens=100, session="s", **fields):
    return event("request", session, **{"request": key, "input": tokens, "output": 1, **fields})


@contextmanager
def working(now=None):
    """A unit of work with the server's own listeners, on the test's thread and at any time."""
    yield (work := UnitOfWork(now or timezone.now()))
    work.finish(writer.transaction_listeners)


class Ledger:
    """The writer's work on one user's events, done on the test's own thread."""

    def __init__(self, user):
        token = Token(user=user, name="t")
        token.issue()
        self.sender, self.source = Sender(token), "laptop"
        self.sessions = Session.objects.filter(user=user)

    def send(self, *events, now=None):
        parsed = dict(enumerate(map(parse_event, events)))
        with working(now) as work:
            applier = EventApplier(work)
            assert applier.apply([Submission(self.sender, self.source, parsed, work.now)]) == [{}]
            applier.save()
        self.changes = work.changes
        return self

    def session(self, name="s"):
        return self.sessions.get(name=name)

    def figures(self, name="s", of=lambda counts: counts.input):
        """Own, inherited and nested."""
        session = self.session(name)
        nested = Subagents([session]).usage(session)
        return of(session.totals.own), of(inherited(session)), of(nested)

    def report(self, group_by="day", **period):
        return UsageReport(Viewer.of(self.sender.token.user), group_by, **period)

    def total(self):
        """The report's total, having checked it against each session's and against a recount."""
        sessions = list(self.sessions.all())
        assert [problem for session in sessions for problem in discrepancies(session)] == []
        assert [wrong for day in tallied_days() for wrong in tally_discrepancies(*day)] == []
        counts = self.report().total.counts
        assert counts == sum((session.totals.own for session in sessions), Counts())
        return counts
