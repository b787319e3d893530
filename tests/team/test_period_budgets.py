from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sessions_app.alerts.sweep import find_steps_in_totals, take_steps
from sessions_app.core.periods import Period
from sessions_app.ledger import period_budgets
from sessions_app.models import Alert, PeriodBudget, Price, Team
from sessions_app.pages.budgets import BurnDown
from tests.support import event, eventually
from tests.support.ledger import Ledger, request, working
from tests.support.pages import signed_in, words_on
from tests.support.team import person

NOON = datetime(2026, 6, 16, 12, tzinfo=UTC)


def sweep(now):
    with working(now) as work:
        take_steps(work, find_steps_in_totals(now))


def told():
    return [
        (str(one.user or ""), one.title.rpartition(" is ")[2])
        for one in Alert.objects.order_by("pk")
    ]


def use(ledger, key, tokens, at=NOON):
    ledger.send(request(key, tokens, output=0, at=at.isoformat()), now=at)


@pytest.mark.parametrize(
    ("moment", "length", "zone", "start", "hours"),
    [
        ("2026-03-29T12:00Z", "day", "Europe/Paris", "2026-03-28T23:00Z", 23),
        ("2026-10-25T12:00Z", "week", "Europe/Paris", "2026-10-18T22:00Z", 169),
        ("2026-12-31T20:00Z", "month", "Asia/Kathmandu", "2026-12-31T18:15Z", 744),
        ("2028-03-01T03:00Z", "month", "America/Phoenix", "2028-02-01T07:00Z", 696),
    ],
)
def test_a_period_goes_by_its_zones_calendar(moment, length, zone, start, hours):
    period = Period.around(datetime.fromisoformat(moment), length, ZoneInfo(zone))
    assert period.start == datetime.fromisoformat(start)
    assert period.end - period.start == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("scope", "stopped"),
    [
        ({"user": "anna"}, {"anna"}),
        ({"team": "web"}, {"anna", "ben"}),
        ({"project": "shop"}, {"anna", "cy"}),
        ({"team": "web", "project": "shop"}, {"anna"}),
        ({"user": "ben"}, set()),
        ({}, {"anna", "ben", "cy"}),
    ],
)
def test_a_spent_budget_stops_those_whom_it_covers(api, api_for, scope, stopped):
    senders = {
        name: api_for(person(name, team), "ingest")
        for name, team in [("anna", "web"), ("ben", "web"), ("cy", "data")]
    }
    for name, sender in senders.items():
        project, tokens = "blog" if name == "ben" else "shop", 999 if name == "anna" else 0
        sender.send(event("open", project=project), request(name, tokens))
    api.http.post("/budgets", json={"period": "month", "tokens": 1000, **scope}).raise_for_status()
    answers = {n: s.get("/budget", session="s", source="laptop") for n, s in senders.items()}
    assert {name for name, answer in answers.items() if answer["stop"]} == stopped
    for name in stopped:
        assert "monthly budget of 1,000 tokens" in answers[name]["reason"]
        assert senders[name].get("/budget", session="new", project="shop")["stop"]


def test_only_staff_set_them_and_a_mistake_is_named(api, api_for, member):
    assert (
        api_for(member).http.post("/budgets", json={"period": "day", "tokens": 1}).status_code
        == 403
    )
    assert signed_in(member).post("/budgets/", {"period": "day", "tokens": 1}).status_code == 403
    for body, cause in [
        ({}, "Give a cap"),
        ({"tokens": -1}, "tokens"),
        ({"tokens": 1, "period": "year"}, "period"),
        ({"tokens": 1, "user": "nobody"}, "no such member"),
        ({"tokens": 1, "team": "none"}, "no such team"),
        ({"tokens": 1, "zone": "Mars/Olympus"}, "Europe/Paris"),
        ({"tokens": 1, "usr": "member"}, "usr"),
    ]:
        reply = api.http.post("/budgets", json={"period": "day", **body})
        assert (reply.status_code, cause in reply.text) == (422, True), reply.text
    for cost in ("1", "2.5"):
        made = api.http.post(
            "/budgets", json={"period": "day", "user": "member", "cost": cost}
        ).json()
    api.http.post("/budgets", json={"period": "day", "project": "unheard-of", "tokens": 1})
    assert [one["cost"] for one in api_for(member).get("/budgets")["items"]] == ["2.5"]
    assert api_for(member).http.delete(f"/budgets/{made['id']}").status_code == 403
    assert api.http.delete(f"/budgets/{made['id']}").status_code == 204
    assert len(api.get("/budgets")["items"]) == 1


def test_a_cap_on_cost_says_what_it_cannot_count(api, admin):
    Price.objects.create(model="priced", input=1_000, output=0)
    api.send(request("a", 2_000, model="priced"), request("b", 9, model="mystery"))
    spent = api.http.post("/budgets", json={"period": "week", "cost": 4}).json()["spent"]
    assert (Decimal(spent["cost"]), spent["percent"], spent["cost_lower_bound"]) == (2, 50, True)
    words = words_on("/budgets/", admin)
    assert "≥ $2.00 of $4.00" in words
    assert "does not count usage with no price (mystery)" in words


def test_it_alerts_once_at_50_80_and_100_percent_and_again_next_period(db):
    ledger = Ledger(anna := person("anna", "web"))
    person("lee", leads=["web"])
    PeriodBudget.objects.create(user=anna, period="day", zone="Asia/Tokyo", tokens=100)
    for key, tokens in enumerate((49, 1, 1, 29, 20, 50)):
        use(ledger, str(key), tokens)
        sweep(NOON)
    steps = ("50% spent", "80% spent", "spent")
    assert told() == [(who, step) for step in steps for who in ("anna", "", "lee")]
    midnight = NOON + timedelta(hours=3)
    assert period_budgets.reason_to_stop(anna.pk, "", midnight - timedelta(seconds=1))
    assert period_budgets.reason_to_stop(anna.pk, "", midnight) is None
    use(ledger, "next", 90, midnight)
    sweep(midnight)
    assert told()[9:] == [(who, "80% spent") for who in ("anna", "", "lee")]


def test_with_totals_only_others_hear_of_a_persons_budget_after_midnight(db, settings):
    settings.ULLAGE_STAFF_SEES = "totals"
    ledger = Ledger(anna := person("anna"))
    PeriodBudget.objects.create(user=anna, period="day", zone="UTC", tokens=100)
    use(ledger, "r", 100)
    sweep(NOON)
    assert told() == [("anna", "spent")]
    sweep(NOON + timedelta(hours=12))
    assert told() == [("anna", "spent"), ("", "The daily budget for anna was spent")]
    assert Alert.objects.latest("pk").text.endswith("before it started afresh on 17 Jun (UTC).")


def test_with_totals_only_a_new_budget_says_nothing_of_the_day_before(db, settings):
    settings.ULLAGE_STAFF_SEES = "totals"
    use(Ledger(anna := person("anna")), "r", 500)
    PeriodBudget.objects.create(user=anna, period="day", zone="UTC", tokens=100)
    sweep(NOON + timedelta(days=1))
    assert told() == []


@pytest.mark.parametrize("scope", [{"user": ""}, {"team": ""}, {"project": " "}])
def test_an_empty_name_does_not_make_it_the_whole_servers(api, scope):
    reply = api.http.post("/budgets", json={"period": "day", "tokens": 1, **scope})
    assert (reply.status_code, "is empty" in reply.text) == (422, True)


def test_a_subagent_that_names_no_project_stops_with_its_parent(api):
    api.http.post("/budgets", json={"period": "month", "project": "shop", "tokens": 1})
    api.send(event("open", project="shop"), request("r", 9), event("open", "sub", parent="s"))
    assert api.get("/budget", session="sub", source="laptop")["stop"]


def test_a_member_cannot_delete_their_way_out_of_a_sessions_budget(api, api_for, member):
    own = api_for(member)
    own.send(event("open", title="mine"), event("open", "sub", parent="s"), request("r", 9, "sub"))
    api.http.put(f"/sessions/{own.session()['id']}/budget", json={"tokens": 5})
    for name in ("s", "sub"):
        path = f"/sessions/{own.session(name)['id']}"
        assert own.http.delete(path).status_code == 403
        assert signed_in(member).post(f"{path}/delete/").status_code == 403
    signed_in(member).post("/me/delete/", {"name": "member"})
    assert own.get("/sessions")["items"] == []
    own.send(request("later", 1))
    assert own.get("/budget", session="s", source="laptop")["stop"]
    assert api.http.delete(f"/sessions/{own.session()['id']}").status_code == 204


def test_with_totals_only_a_projects_budget_is_refused_and_an_old_one_shows_no_figure(
    api, api_for, admin, member, settings
):
    api_for(member).send(event("open", project="shop"), request("r", 4_320))
    body = {"period": "day", "project": "shop", "tokens": 1}
    api.http.post("/budgets", json=body).raise_for_status()
    settings.ULLAGE_STAFF_SEES = "totals"
    for whose in ({}, {"user": "admin"}):
        assert api.http.post("/budgets", json=body | whose).status_code == 422
    assert api.get("/budgets")["items"][0]["spent"] is None
    assert "4,321" not in words_on("/budgets/", admin)
    assert api_for(member).get("/budget", session="s", source="laptop")["stop"]


def test_the_burn_down_projects_the_pace_so_far(db):
    ledger = Ledger(person("anna", "web"))
    budget = PeriodBudget.objects.create(team=Team.objects.get(), zone="UTC", tokens=1_000)
    for day, tokens in [(-1, 9_999), (0, 250), (9, 500)]:
        use(ledger, str(day), tokens, datetime(2026, 6, 1, 9, tzinfo=UTC) + timedelta(days=day))
    now = datetime(2026, 6, 16, tzinfo=UTC)
    chart = BurnDown(period_budgets.spent_of(budget, now), now)
    assert (chart.points[1], chart.points[10], chart.points[-1]) == (
        (3.33, 25),
        (33.33, 75),
        (50, 75),
    )
    assert (chart.projected, chart.runs_out) == ("1,500 tokens", datetime(2026, 6, 21, tzinfo=UTC))


def test_ingest_never_reads_a_budget_and_a_check_reads_only_tallies(db):
    ledger = Ledger(anna := person("anna"))
    PeriodBudget.objects.create(zone="UTC", tokens=10)
    with CaptureQueriesContext(connection) as ingest:
        use(ledger, "r", 10)
    with CaptureQueriesContext(connection) as check:
        assert period_budgets.reason_to_stop(anna.pk, "", NOON)
    assert not any("periodbudget" in query["sql"] for query in ingest)
    assert not any("sessions_app_request" in query["sql"] for query in check)


def test_a_running_server_alerts_and_says_so_on_the_board(server, api, api_for, member):
    api.http.post("/budgets", json={"period": "month", "user": "member", "tokens": 100})
    api_for(member).send(request("r", 100))
    eventually(lambda: "The monthly budget for member is spent" in words_on("/alerts/", member))
    assert "The monthly budget for member is spent" in words_on("/", member)
    api.http.post("/budgets", json={"period": "month", "user": "member", "tokens": 10_000})
    assert "is spent" not in words_on("/", member)


@pytest.mark.parametrize(
    ("scope", "cause"),
    [({"project": "/work/shop"}, "name alone"), ({"user": "admin", "team": "web"}, "not in web")],
)
def test_a_budget_that_nothing_could_count_towards_is_refused(api, scope, cause):
    person("anna", "web")
    reply = api.http.post("/budgets", json={"period": "day", "tokens": 1, **scope})
    assert (reply.status_code, cause in reply.text) == (422, True)


def test_a_deletion_that_gives_spend_back_is_logged(api, api_for, admin, member):
    api.http.post("/budgets", json={"period": "month", "tokens": 1})
    (own := api_for(member)).send(request("r", 9), request("other", 9, "t"))
    own.http.delete(f"/sessions/{own.session()['id']}")
    signed_in(member).post("/me/delete/", {"name": "member"})
    log = words_on("/audit/?kind=budget", admin)
    assert ("Deleted a session of member" in log, "all sessions of member" in log) == (True, True)
