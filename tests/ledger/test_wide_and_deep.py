"""A family's size and a chain's length must not show in the work that one of its members causes."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.db import connection

from sessions_app.ledger.analysis import Analysis
from sessions_app.ledger.many_subagents import MANY_SUBAGENTS
from sessions_app.pages.session import SessionPage
from tests.support import event, reading
from tests.support.contents import SONNET, call, sized
from tests.support.ledger import request

START = datetime.now(UTC) - timedelta(hours=5)
HEAD = "aaaaaaaa-0000-4000-8000-000000000001"


def parameters_of(work):
    """How many each statement has."""
    counts = []

    def note(execute, sql, parameters, many, context):
        counts.append(len(parameters or ()))
        return execute(sql, parameters, many, context)

    with connection.execute_wrapper(note):
        work()
    return counts


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat()


def test_a_forks_page_takes_as_many_queries_at_any_depth(ledger):
    for n in range(200):
        links = {"forked_from": f"f{n - 1}", "forked_after": f"r{n - 1}"} if n else {}
        follows = {"follows": f"r{n - 1}"} if n % 2 else {}
        own = call(f"r{n}", 1_000 + n, 60 * n, sized("user", 10), start=START, session=f"f{n}")
        later = request(f"after{n}", 7, f"f{n}", at=at(n + 0.5))
        ledger.send(event("open", f"f{n}", at=at(n), **links), own | follows, later)
    pages = [SessionPage((one := ledger.session(f"f{n}")).pk, one.user_id) for n in (2, 3, 199)]
    _, shallow, deep = (len(parameters_of(page.render)) for page in pages)
    assert deep == shallow
    assert ledger.figures("f199") == (1_199 + 7, sum(range(1_000, 1_199)), 0)
    assert len(Analysis(ledger.session("f199")).times) == 201


def turn_with_subagent(n, parent=HEAD):
    """The parent reports a cent more than its subagent's request is priced at."""
    cost = {"amount": round(0.013 * (n + 1), 3), "currency": "USD"}
    return [
        event("state", HEAD, state="working", at=at(n)),
        event("open", f"child{n}", parent=parent, at=at(n + 0.1)),
        request(f"c{n}", 1_000, f"child{n}", output=0, at=at(n + 0.2), **SONNET),
        reading(500, session=HEAD, cost=cost, at=at(n + 0.3)),
        event("state", HEAD, state="idle", at=at(n + 0.4)),
    ]


def test_a_new_subagent_reads_only_the_siblings_of_the_last_turns(ledger):
    many = 3 * MANY_SUBAGENTS
    ledger.send(*(one for n in range(many) for one in turn_with_subagent(n)))
    ledger.send(request("a stranger's", 9_000, "unrelated", output=0, at=at(many + 0.2), **SONNET))
    longest = max(parameters_of(lambda: ledger.send(*turn_with_subagent(many, "child7"))))
    assert longest < many / 2
    assert ledger.total().input == 1_000 * (many + 1) + 9_000
    assert ledger.report().total.costs["USD"] == Decimal("0.013") * (many + 1) + Decimal("0.027")


def test_a_second_reporters_call_is_matched_in_a_large_family_and_not_outside_it(ledger):
    ledger.send(*(one for n in range(MANY_SUBAGENTS + 1) for one in turn_with_subagent(n)))
    ledger.send(request("elsewhere", 2_222, "unrelated", output=0, at=at(3.2)))
    before = ledger.total().requests
    again = {"output": 0, "at": at(3.2), "secondhand": True}
    ledger.send(request("same as c3", 1_000, HEAD, **again))
    assert ledger.total().requests == before
    ledger.send(request("only like a stranger's", 2_222, HEAD, **again))
    assert ledger.total().requests == before + 1
