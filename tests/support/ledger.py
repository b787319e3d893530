from django.utils import timezone

from sessions_app.core.ledger import Counts
from sessions_app.ingest.batch import Batch
from sessions_app.ingest.submissions import Intake, Sender, Submission
from sessions_app.ledger.audit import discrepancies, tallied_days, tally_discrepancies
from sessions_app.ledger.family import Subagents, inherited
from sessions_app.ledger.report import UsageReport
from sessions_app.models import Session, Token
from tests.support import event
from ullage.events import parse_event


def request(key, tokens=100, session="s", **fields):
    return event("request", session, **{"request": key, "input": tokens, "output": 1, **fields})


class Ledger:
    """The writer's work on one user's events, done on the test's own thread."""

    def __init__(self, user):
        token = Token(user=user, name="t")
        token.issue()
        self.sender, self.source = Sender(token), "laptop"
        self.sessions = Session.objects.filter(user=user)

    def send(self, *events):
        batch = Batch(timezone.now())
        parsed = dict(enumerate(map(parse_event, events)))
        submission = Submission(self.sender, self.source, parsed, batch.now)
        assert Intake(batch, [submission]).accept(submission) == {}
        batch.save()
        return self

    def session(self, name="s"):
        return self.sessions.get(name=name)

    def figures(self, name="s", of=lambda counts: counts.input):
        """Own, inherited and nested."""
        session = self.session(name)
        nested = Subagents([session]).usage(session)
        return of(session.totals.own), of(inherited(session)), of(nested)

    def report(self, group_by="day", **period):
        return UsageReport(self.sender.token.user, group_by, **period)

    def total(self):
        """The report's total, having checked it against each session's and against a recount."""
        sessions = list(self.sessions.all())
        assert [problem for session in sessions for problem in discrepancies(session)] == []
        assert [wrong for day in tallied_days() for wrong in tally_discrepancies(*day)] == []
        counts = self.report().total.counts
        assert counts == sum((session.totals.own for session in sessions), Counts())
        return counts
