from datetime import UTC, datetime, timedelta

from sessions_app.core.effects import Verdict
from sessions_app.core.meter import Meter
from sessions_app.core.server_events import Forked
from sessions_app.core.transition import transition
from ullage.events import parse_event

START = datetime(2026, 1, 1, tzinfo=UTC)


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


class Meters:
    """The pure core, driven without a database. Each event arrives a second after the last."""

    def __init__(self, *events):
        self.all = {}
        self.effects = []
        self.now = START + timedelta(hours=1)
        self.feed(*events)

    def feed(self, *events):
        for raw in events:
            event = parse_event(raw)
            self.signal(event, event.session)
            if raw.get("forked_from"):
                self.signal(Forked(self.all[raw["forked_from"]]), event.session)
        return self

    def signal(self, signal, session="s"):
        self.now += timedelta(seconds=1)
        self.all[session], effects = transition(self.all.get(session, Meter()), signal, self.now)
        self.effects += effects
        return self

    @property
    def meter(self):
        return self.all["s"]

    @property
    def verdicts(self):
        return [(e.outcome, e.tokens, e.reason) for e in self.effects if isinstance(e, Verdict)]
