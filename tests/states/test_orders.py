"""Hooks, the watcher and the transcripts tell of one session, and arrive in any order."""

import random
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from sessions_app.writing import presence
from tests.support import event
from tests.support.ledger import Ledger, request, working
from tests.support.terminals import moment, true_state

NOW = timezone.now()


def signal(name, second=0, **fields):
    return event("signal", signal=name, at=(NOW + timedelta(seconds=second)).isoformat(), **fields)


def summary(ledger):
    return {s.name: (true_state(s.meter), s.totals.own) for s in ledger.sessions.all()}


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_delays_change_neither_the_sessions_nor_their_totals(db, recorded, agent):
    luck, outcomes = random.Random(agent), []
    for number, longest in enumerate([0, 1, 5]):
        ledger = Ledger(User.objects.create_user(f"user{number}"))
        # Each hook is a process of its own, so they overtake each other. A watcher keeps order.
        delays = {source: luck.uniform(0, longest) for source in recorded[agent]}
        arrivals = [
            (
                one.t + (luck.uniform(0, longest) if source == "hooks" else delays[source]),
                one.events,
            )
            for source, deliveries in recorded[agent].items()
            for one in deliveries
        ]
        for t, events in sorted(arrivals, key=lambda arrival: arrival[0]):
            ledger.send(*events, now=moment(t))
        assert ledger.total().tokens
        outcomes.append(summary(ledger))
    assert outcomes[1:] == outcomes[:-1]


@pytest.mark.parametrize(
    ("told", "state"),
    [
        (["prompt", "tool", "ask"], "waiting"),
        (["prompt", "tool", "ask", "tool_done"], "working"),
        (["prompt", "ask", "blocked", "busy"], "working"),
        (["prompt", "tool", "stop"], "idle"),
        (["prompt", "stop", "exit"], "closed"),
        (["stop", "exit", "start", "prompt"], "working"),
    ],
)
def test_signals_that_come_backwards_leave_the_same_state(ledger, told, state):
    for second, name in reversed(list(enumerate(told))):
        ledger.send(signal(name, second), now=NOW + timedelta(seconds=10))
    assert ledger.session().state == state


def test_the_last_reply_still_counts_after_the_exit(ledger):
    ledger.send(signal("prompt", -9), signal("exit", -1), now=NOW)
    ledger.send(request("r", 500, at=(NOW - timedelta(seconds=2)).isoformat()), now=NOW)
    session = ledger.session()
    assert (session.state, session.meter.used, session.totals.own.input) == ("closed", 501, 500)


@pytest.mark.parametrize(("last", "minutes"), [("tool", 15), ("ask", 60)])
def test_a_laptop_that_falls_asleep_is_not_shown_at_work_for_ever(ledger, last, minutes):
    def state_after(seconds):
        with working(NOW + timedelta(seconds=seconds)) as work:
            presence.beat(work)
        return ledger.session().state

    ledger.send(signal("prompt", -1), signal(last), now=NOW)
    before, limit = ledger.session().state, minutes * 60
    assert [state_after(limit - 5), state_after(limit + 5)] == [before, "disconnected"]
    ledger.send(signal("alive", limit + 9), now=NOW + timedelta(seconds=limit + 9))
    assert [state_after(limit + 10), state_after(2 * limit)] == [before, before]
