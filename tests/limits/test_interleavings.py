"""Random interleavings through the real intake, cache and corrections; probes answer late."""

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sessions_app.limits import cache
from sessions_app.models import LimitEntry, Provider, Session
from sessions_app.writing import corrections
from tests.support import event, reading
from tests.support.ledger import Ledger, working
from ullage.probes import Answer, Figure
from ullage.probes.runner import Outcome

PROVIDERS, MODELS = st.sampled_from("pq"), st.sampled_from("ab")
NAMES = st.sampled_from(["one", "two"])
# Every window tells, by its thousands, which provider and model it belongs to.
WINDOWS = {("p", "a"): 1000, ("p", "b"): 2000, ("q", "a"): 3000, ("q", "b"): 4000}


class Sessions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.ledger = Ledger(User.objects.create_user("sender"))
        for name in "pq":
            Provider.objects.create(name=name, kind="vllm", url="http://127.0.0.1:1")
        self.in_flight, self.answers = [], 0
        self.selected = {"one": ("p", "a"), "two": ("p", "a")}
        self.used, self.closed = {"one": None, "two": None}, set()
        for name in self.selected:
            self.send(event("open", name, provider="p", model="a"))

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def send(self, raw):
        self.ledger.send(raw)
        self.start_due_probes()

    def start_due_probes(self):
        for entry in cache.due(timezone.now()):
            if cache.claim(entry, timezone.now()):
                self.in_flight.append(entry)

    @rule(name=NAMES, used=st.integers(1, 5000), provider=PROVIDERS, model=MODELS)
    def read(self, name, used, provider, model):
        self.send(reading(used, WINDOWS[provider, model], name, provider=provider, model=model))
        if name not in self.closed:
            self.used[name] = used

    @rule(name=NAMES, kind=st.sampled_from(["configure", "open"]), provider=PROVIDERS, model=MODELS)
    def switch_or_reopen(self, name, kind, provider, model):
        self.send(event(kind, name, provider=provider, model=model))
        if kind == "open":
            self.closed.discard(name)
        if name not in self.closed:
            self.selected[name] = (provider, model)

    @rule(name=NAMES)
    def close(self, name):
        self.send(event("close", name))
        self.closed.add(name)

    @rule()
    def expire_the_cache(self):
        LimitEntry.objects.filter(claimed_at=None).update(due_at=timezone.now())
        self.start_due_probes()

    @precondition(lambda self: self.in_flight)
    @rule(which=st.integers(0, 3), fails=st.booleans())
    def answer_late(self, which, fails):
        entry = self.in_flight.pop(which % len(self.in_flight))
        key = (entry.provider.name, entry.model)
        self.answers += 1
        tokens = WINDOWS[key] + self.answers
        answer = None if fails else Answer(Figure(tokens, "field"))
        before = {s.name: s.meter for s in Session.objects.all()}
        with working() as work:
            corrections.deliver(entry.pk, Outcome(answer, "down" if fails else "", "vllm", 1), work)
        for session in Session.objects.all():
            if session.name in self.closed or self.selected[session.name] != key:
                assert session.meter == before[session.name]
            elif not fails:
                assert session.meter.limit.tokens == tokens

    @invariant()
    def a_meter_shows_only_its_own_limit_and_its_newest_reading(self):
        awaited = {(entry.provider.name, entry.model) for entry in self.in_flight}
        assert len(awaited) == len(self.in_flight)
        for session in Session.objects.all():
            meter, selected = session.meter, self.selected[session.name]
            assert meter.used == self.used[session.name]
            assert {n // 1000 * 1000 for n in meter.limit.candidates.values()} <= {
                WINDOWS[selected]
            }
            assert not meter.facts.pending or selected in awaited


@pytest.mark.django_db
def test_no_interleaving_shows_a_stale_limit():
    quick = settings(
        max_examples=40, stateful_step_count=25, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(Sessions, settings=quick)
