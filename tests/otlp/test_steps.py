"""A large export is stored in steps, and comes to the same as in one piece."""

import random

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from sessions_app.db.errors import Unavailable
from sessions_app.models import Request
from sessions_app.writing import export_steps, trace_growth
from tests.support.ledger import Ledger, working
from tests.support.otlp import (
    bodies,
    call,
    event,
    events,
    export,
    owned,
    post,
    read,
    span,
    traces,
)


@pytest.fixture
def new_ledger(db):
    return lambda: Ledger(User.objects.create_user(f"user{User.objects.count()}"))


@pytest.fixture
def in_steps(monkeypatch):
    """Stores on the test's thread, and calls `before` with the number of each job."""
    monkeypatch.setattr(export_steps, "RECORDS_PER_STEP", 2)
    monkeypatch.setattr(export_steps._reader, "wait_for", lambda work: work())

    def store(ledger, body, before=lambda number: None):
        jobs = []

        def commit(job, sender, size):
            before(len(jobs))
            jobs.append(job)
            with working() as work:
                return job(work)

        monkeypatch.setattr(export_steps, "_commit", commit)
        export_steps.store(read(body), ledger.sender, timezone.now())
        return len(jobs)

    return store


def failing_at(step):
    def before(number):
        if number == step:
            raise Unavailable("the database is busy")

    return before


def random_trace(luck):
    """In three exports, with wrappers, totals and sessions that are named late."""
    spans = [span(1, session__id="s")]
    for number in range(2, 25):
        parent, kind = luck.randrange(1, number), luck.choice(["chat"] * 4 + ["invoke_agent"])
        more = luck.choice([{}, {}, {"session__id": "t"}, {"gen_ai__response__id": f"r{number}"}])
        spans.append(call(number, parent, 100 + number, kind, **more))
    luck.shuffle(spans)
    return traces(*spans[:5]), traces(*spans[5:19]), traces(*spans[19:])


@pytest.mark.parametrize("seed", range(6))
def test_another_export_of_the_trace_or_a_failure_between_steps(new_ledger, in_steps, seed):
    first, large, other = random_trace(random.Random(seed))
    expected, step = owned(export(new_ledger(), first, large, other)), 1 + seed % 2

    overtaken = export(new_ledger(), first)
    in_steps(overtaken, large, lambda number: number == step and export(overtaken, other))
    assert owned(overtaken) == expected

    retried = export(new_ledger(), first)
    with pytest.raises(Unavailable):
        in_steps(retried, large, failing_at(step))
    in_steps(export(retried, other), large)
    assert owned(retried) == expected


def test_a_retry_after_a_failure_at_any_step_doubles_nothing(new_ledger, in_steps):
    first = traces(call(2, 1, 999, "invoke_agent"), call(3, 1))
    large = traces(*(call(n, 2) for n in range(4, 9)), span(1, session__id="s"))
    steps = in_steps(export(new_ledger(), first), large)
    assert steps == 4
    for step in range(steps):
        ledger = export(new_ledger(), first)
        with pytest.raises(Unavailable):
            in_steps(ledger, large, failing_at(step))
        in_steps(ledger, large)
        assert owned(ledger) == {"s": (6, 600)}


def test_a_trace_longer_than_is_remembered_is_judged_whole(ledger, in_steps, monkeypatch):
    monkeypatch.setattr(trace_growth, "SPANS_REMEMBERED", 3)
    total = call(1, 0, 800, "invoke_agent", session__id="s")
    for _ in range(2):
        in_steps(ledger, traces(*(call(n, 1) for n in range(2, 10)), total))
        assert owned(ledger) == {"s": (8, 800)}


def test_codex_is_stored_in_steps_while_its_other_conversations_go_on(ledger, in_steps):
    def calls(conversation, count):
        given = {"conversation__id": conversation, "event__kind": "response.completed"}
        return events(
            *(event("codex.sse_event", n, input_token_count="9", **given) for n in range(count))
        )

    in_steps(ledger, calls("s", 7), lambda number: number == 1 and export(ledger, calls("t", 1)))
    assert owned(ledger) == {"s": (7, 63), "t": (1, 9)}


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_real_exports_come_to_the_same(new_ledger, in_steps, monkeypatch, agent):
    monkeypatch.setattr(export_steps, "RECORDS_PER_STEP", 1)
    sent = [path for path in bodies(agent) if "metrics" not in path.name]
    whole, stepped = export(new_ledger(), *sent), new_ledger()
    for path in sent:
        in_steps(stepped, path)
    assert owned(stepped) == owned(whole) != {}
    fills = [{s.name: s.meter.used for s in one.sessions.all()} for one in (whole, stepped)]
    assert fills[0] == fills[1]


def test_each_step_is_committed_by_itself_and_all_before_the_answer(api, monkeypatch):
    stored, submit = [], export_steps.writer.submit_work

    def counting(*job):
        stored.append(Request.objects.count())
        return submit(*job)

    monkeypatch.setattr(export_steps.writer, "submit_work", counting)
    reply = post(api, json=traces(*(call(n) for n in range(1, 251))))
    assert (reply.status_code, stored, api.spent()) == (200, [0, 100, 200, 250], (250, 25_000))
