from itertools import permutations

import pytest
from django.contrib.auth.models import User

from sessions_app.core.ledger import Counts
from tests.support import event, reading
from tests.support.ledger import Ledger, request
from tests.support.meters import stamp


def test_a_repeat_raises_each_count_and_adds_nothing_else(ledger):
    ledger.send(request("a", 100, output=5, cache_read=40), request("b", 200))
    ledger.send(request("a", 90, output=9), request("b", 200, output=30), request("a", 1, "other"))
    assert ledger.total() == Counts(2, 300, 39, cache_read=40)
    assert (ledger.session().meter.used, ledger.session().events.count()) == (230, 2)
    assert ledger.session("other").meter.used is None


def test_request_ids_are_unique_for_a_user_and_no_further(ledger):
    other = Ledger(User.objects.create_user("other"))
    assert (
        ledger.send(request("a")).total() == other.send(request("a")).total() == Counts(1, 100, 1)
    )


@pytest.mark.parametrize("one_frame", [True, False])
@pytest.mark.parametrize(
    "reports",
    list(
        permutations(
            [request("msg", 5), request("http", 7), request("msg", 6, http_request="http")]
        )
    ),
)
def test_the_http_request_id_is_a_second_key(ledger, reports, one_frame):
    for frame in [reports] if one_frame else [[report] for report in reports]:
        ledger.send(*frame)
    assert ledger.total() == Counts(1, 7, 1)


def test_requests_that_share_only_an_http_id_stay_apart(ledger):
    ledger.send(request("a", http_request="proxy"), request("b", http_request="proxy"))
    assert ledger.total().requests == 2


def test_a_request_is_a_reading_unless_it_is_off_the_meter_or_the_session_is_closed(ledger):
    ledger.send(request("a", 500, model="gpt-5"), request("title", 20, context=False))
    ledger.send(event("close"), request("late", 900))
    meter = ledger.session().meter
    assert (meter.used, meter.limit.tokens, ledger.total().requests) == (501, 272_000, 3)


def test_two_forks_of_one_request_each_show_two_and_reports_show_three(ledger):
    ledger.send(request("r1"))
    for fork in "ab":
        ledger.send(event("open", fork, forked_from="s"), request(f"r-{fork}", 10, fork))
    assert ledger.figures("a") == ledger.figures("b") == (10, 100, 0)
    assert (ledger.figures(), ledger.total().requests) == ((100, 0, 0), 3)


def test_what_a_fork_inherits_is_frozen(ledger):
    fork = event("open", "fork", forked_from="s")
    ledger.send(request("r1", 1), fork, request("r2", 20), fork)
    ledger.send(request("r0", 300, at=stamp(0)), fork)
    assert ledger.figures("fork") == (0, 1, 0)


def test_a_fork_of_a_fork_may_start_inside_what_was_inherited(ledger):
    ledger.send(request("r1", 1), request("r2", 20), event("open", "a", forked_from="s"))
    ledger.send(request("r3", 300, "a"), event("open", "late", forked_from="a"))
    ledger.send(event("open", "early", forked_from="a", forked_after="r1"))
    assert (ledger.figures("late"), ledger.figures("early")) == ((0, 321, 0), (0, 1, 0))
    assert ledger.session("early").meter.used == 2


def test_a_fork_may_come_before_its_origin_and_repeat_its_history(ledger):
    ledger.send(event("open", "fork", forked_from="s", forked_after="r1"), request("r1", 1, "fork"))
    ledger.send(request("r1", 1), request("r2", 20))
    assert (ledger.figures(), ledger.figures("fork")) == ((21, 0, 0), (0, 1, 0))
    assert ledger.total().requests == 2


@pytest.mark.parametrize(
    "events",
    list(
        permutations(
            [
                request("r"),
                request("r", 100, "fork"),
                event("open", "fork", forked_from="s", forked_after="r"),
            ]
        )
    ),
)
def test_a_request_that_a_fork_and_its_origin_both_report_is_the_origins(ledger, events):
    ledger.send(*events)
    assert (ledger.figures(), ledger.figures("fork")) == ((100, 0, 0), (0, 100, 0))
    assert ledger.total().requests == 1


def test_a_row_merged_away_stays_away(ledger):
    ledger.send(
        request("a", http_request="b"), request("c"), request("c", http_request="a"), request("b")
    )
    assert ledger.total().requests == 1


def test_subagents_nest_at_any_depth_in_any_order(ledger):
    ledger.send(request("r3", 300, "grandchild"), event("open", "grandchild", parent="child"))
    ledger.send(event("open", "child", parent="s"), request("r2", 20, "child"), request("r1", 1))
    assert (ledger.figures(), ledger.figures("child")) == ((1, 0, 320), (20, 0, 300))


def test_a_request_replaces_turn_usage_only_in_its_turn_and_as_far_as_it_goes(ledger):
    turn = event("state", state="idle", usage={"input": 70, "output": 7, "lower_bound": True})
    ledger.send(reading(77), turn, event("open", "fork", forked_from="s"))
    ledger.send(reading(78), turn)
    assert (ledger.total(), ledger.report().total.lower_bound) == (Counts(2, 140, 14), True)
    assert ledger.figures("fork") == (0, 70, 0)
    ledger.send(request("a"))
    assert (ledger.total(), ledger.session().totals.lower_bound) == (Counts(2, 170, 14), True)
