import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from sessions_app.alerts.listener import raise_alerts
from sessions_app.db.errors import Unavailable
from sessions_app.models import Alert, Session, Token
from sessions_app.writing.changes import Changes
from sessions_app.writing.handlers import HANDLERS
from sessions_app.writing.lanes import Lanes
from sessions_app.writing.submissions import Sender, Submission
from sessions_app.writing.writer import Writer
from tests.support import eventually, reading
from ullage.events import TYPES, parse_event


@pytest.fixture
def held_writer(submission):
    """A writer that is stuck in a transaction until `release` is called."""
    writer, entered, gate = Writer(), threading.Event(), threading.Event()
    writer.commits = []
    writer.listeners.append(lambda changes: writer.commits.append(Session.objects.count()))
    writer.call(lambda batch: (entered.set(), gate.wait()))
    entered.wait()
    writer.release = gate.set
    return writer


@pytest.fixture
def submission(admin):
    token = Token(user=admin, name="t")
    token.issue()
    return lambda name: Submission(
        Sender(token), "laptop", {0: parse_event(reading(1, None, name))}, timezone.now()
    )


def test_whatever_has_queued_is_committed_together(held_writer, submission):
    stored = [held_writer.submit(submission(f"s{n}")) for n in range(50)]
    assert not any(future.done() for future in stored)
    held_writer.release()
    assert [future.result(15) for future in stored] == [{}] * 50
    assert held_writer.commits == [0, 50]


def test_a_flood_from_one_sender_does_not_hold_up_another(held_writer, submission):
    flood = replace(submission("flood"), sender=Sender(submission("flood").sender.token, "flooder"))
    flood = replace(flood, events=dict.fromkeys(range(1000), flood.events[0]))
    order = []
    for work, name in [(flood, "flood")] * 12 + [(submission("quiet"), "quiet")]:
        held_writer.submit(work).add_done_callback(lambda _, name=name: order.append(name))
    held_writer.release()
    eventually(lambda: len(order) == 13)
    assert order.index("quiet") == 1


def test_a_job_that_meets_a_bug_does_not_fail_its_neighbours(held_writer, submission):
    before = held_writer.submit(submission("before"))
    broken = held_writer.call(lambda batch: 1 / 0)
    after = held_writer.submit(submission("after"))
    held_writer.release()
    assert before.result(15) == after.result(15) == {}
    assert isinstance(broken.exception(), Unavailable)
    assert Session.objects.count() == 2


def test_an_alert_is_stored_with_its_cause_or_not_at_all_and_is_announced_afterwards(submission):
    writer, heard = Writer(), []
    writer.transaction_listeners = [raise_alerts, lambda work: 1 / 0]
    writer.listeners.append(lambda changes: heard.append((changes, connection.in_atomic_block)))

    def nearly_full():
        return replace(submission("s"), events={0: parse_event(reading(95, 100))})

    assert isinstance(writer.submit(nearly_full()).exception(15), Unavailable)
    assert (Session.objects.count(), Alert.objects.count(), heard) == (0, 0, [])

    writer.transaction_listeners.pop()
    assert writer.submit(nearly_full()).result(15) == {}
    assert heard == [(Changes({Alert.objects.get().user_id}, alerts=True), False)]


def test_every_type_of_event_has_a_handler():
    assert (*HANDLERS, "quota") == TYPES


def test_a_short_job_waits_for_one_long_one_and_never_shares_its_transaction():
    lanes = Lanes()
    for name, size, alone in [("import", 1000, False), ("chore", 1, True)] * 2:
        lanes.add(SimpleNamespace(name=name, size=size, alone=alone), name)
    taken = [lanes.take(4000), lanes.take(4000), lanes.take(4000)]
    for name in ("a", "b", "a"):
        lanes.add(SimpleNamespace(name=name, size=1, alone=False), name)
    taken += [lanes.take(4000), lanes.take(4000)]
    names = [" ".join(job.name for job in jobs) for jobs in taken]
    assert (names, bool(lanes)) == (["import", "chore", "import", "chore", "a a b"], False)
