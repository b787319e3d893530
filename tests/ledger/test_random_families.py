"""Random trees of resumes, forks and nested runs, reported twice over and out of order."""

from dataclasses import dataclass, field

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import event
from tests.support.ledger import Ledger, request
from tests.support.meters import stamp

STEPS = st.tuples(
    st.sampled_from(["call", "call", "nest", "fork", "save", "resume"]), st.integers(0, 9)
)


@dataclass
class Run:
    name: str
    named: list = field(default_factory=list)
    counter: list = field(default_factory=list)
    own: int = 0
    inherited: int = 0
    nested: int = 0


class World:
    """What really happens, and the events that tell of it."""

    def __init__(self):
        self.runs, self.events, self.spent = [Run("root")], [], []
        self.call(self.runs[0])

    def tell(self, told):
        self.events.append({**told, "at": stamp(len(self.events))})

    def spend(self, session):
        self.spent.append(tokens := 1000 + 7 * len(self.spent))
        self.tell(request(f"r{tokens}", tokens, session))
        return tokens

    def call(self, run):
        tokens = self.spend(run.name)
        run.named.append(tokens)
        run.counter.append(tokens)
        run.own += tokens

    def nest(self, run):
        parent = run.name
        for _ in range(1 + len(self.events) % 2):
            child = f"nested-{len(self.events)}"
            self.tell(event("open", child, parent=parent))
            run.counter.append(tokens := self.spend(child))
            run.nested += tokens
            parent = child

    def fork(self, run):
        name = f"fork-{len(self.runs)}"
        self.runs.append(Run(name, [*run.named], [*run.counter], inherited=sum(run.named)))
        self.tell(event("open", name, forked_from=run.name, forked_after=f"r{run.named[-1]}"))

    def resume(self, run):
        self.tell(event("close", run.name))
        self.tell(event("open", run.name))

    def save(self, run):
        size = len(run.counter)
        self.tell(
            event(
                "aggregate",
                f"saved-{len(self.events)}",
                requests=[{"request": f"r{n}", "input": n, "output": 1} for n in run.named],
                entries=[{"input": n, "output": 1} for n in run.counter],
                totals={"requests": size, "input": sum(run.counter), "output": size},
            )
        )


@pytest.mark.django_db
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(STEPS, min_size=4, max_size=16), st.randoms(use_true_random=False))
def test_the_sum_of_own_is_what_was_really_spent(steps, luck):
    world = World()
    for step, which in steps:
        getattr(world, step)(world.runs[which % len(world.runs)])
    events = world.events + luck.sample(world.events, len(world.events) // 2)
    luck.shuffle(events)

    with transaction.atomic():
        ledger = Ledger(User.objects.create_user("sender"))
        while events:
            size = luck.randint(1, 6)
            ledger.send(*events[:size])
            del events[:size]
        total = ledger.total()
        assert (total.requests, total.input) == (len(world.spent), sum(world.spent))
        for run in world.runs:
            assert ledger.figures(run.name) == (run.own, run.inherited, run.nested)
        transaction.set_rollback(True)
