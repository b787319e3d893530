"""A report says the same with roll-ups as without, whatever has changed since they were made."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from django.db.models import F, Q

from sessions_app.jobs import analysing, repricing, rolling_up
from sessions_app.ledger import findings, rolled_up, rollups
from sessions_app.ledger.report import LABELS, Breakdown, Slice
from sessions_app.management.ledger import verify
from sessions_app.models import FindingRollup, Price, Session, Tally, ToolUse, UsageRollup
from sessions_app.models.viewer import STAFF, Viewer
from sessions_app.writing import deletion
from tests.support import deleting, event, eventually
from tests.support.contents import SONNET, cached, sized
from tests.support.database import assert_exact
from tests.support.ledger import Ledger, request, working
from tests.support.pages import words_on
from tests.support.team import person

NOW = datetime.now(UTC)
ZONES = ["UTC", "Asia/Kolkata", "Asia/Kathmandu", "America/Havana"]


def work_of(name, start, project="shop"):
    """With a tool's result, and a miss of the cache."""
    common = {"session": name, "start": start}
    return [
        event("open", name, project=project, agent="mine", at=start.isoformat(), **SONNET),
        cached(f"{name}-1", 1, 0, 9_000, sized("user", 500), **common),
        cached(f"{name}-2", 1_000, 0, 12_000, sized("tool_results", 3_000, tool="Read"), **common),
        request(f"{name}-3", 70, name, model="unheard-of", context=False, at=start.isoformat()),
    ]


@pytest.fixture
def people(admin):
    luck = random.Random(0)
    ledgers = [Ledger(person("ann", leads=["web"])), Ledger(person("bo", "web")), Ledger(admin)]
    for n in range(24):
        start = NOW - timedelta(days=luck.choice([luck.random() * 140, 5 + luck.random()]), hours=1)
        ledgers[n % 3].send(*work_of(f"s{n}", start, luck.choice(["shop", "blog"])))
    ledgers[0].send(*work_of("secret", NOW - timedelta(days=3), "secret"), request("today"))
    settle()
    return ledgers


def settle():
    assert analysing.catch_up(Q(), 60) == 0
    rolling_up.catch_up()


def reports(ledgers, thorough):
    luck, ann = random.Random(1), Viewer.of(ledgers[0].sender.token.user)
    periods = [(None, None), (NOW - timedelta(days=30), None)]
    for _ in range(3 * thorough):
        periods.append(sorted(NOW - timedelta(days=luck.random() * 150) for _ in range(2)))
    choices = [
        (STAFF, {}),
        (ann, {}),
        (STAFF, {"project": "shop"}),
        (STAFF, {"provider": "ANTHROPIC"}),
    ]
    for period in periods:
        for viewer, labels in choices[: 4 if thorough else 2]:
            usage = Slice(viewer, *period, labels)
            for zone in ZONES[: 4 if thorough else 2]:
                yield Breakdown(usage, ["day"], ZoneInfo(zone)).by("day")
            yield from (Breakdown(usage, [by]).by(by) for by in LABELS)
            waste = findings.Waste(usage)
            yield findings.tools(usage), waste.total, waste.by


def assert_same_as_without(ledgers, *, thorough=False):
    with_them = list(reports(ledgers, thorough))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rolled_up, "MOST_STALE_DAYS", -1)
        assert with_them == list(reports(ledgers, thorough))


def test_every_grouping_period_and_zone_is_as_without_them(people):
    assert_same_as_without(people, thorough=True)
    assert rollups.stale_days() <= {int(datetime.now(UTC).timestamp() // 86_400)}
    assert_exact()


def test_reports_of_past_days_read_neither_tallies_nor_findings(people):
    def figures():
        usage = Slice(STAFF, until=NOW.replace(hour=0, minute=0, second=0, microsecond=0))
        lines = [Breakdown(usage, [by], ZoneInfo("Asia/Kolkata")).by(by) for by in ("day", "user")]
        return lines, findings.tools(usage)

    before = figures()
    Tally.objects.update(input=1)
    ToolUse.objects.update(tokens=1)
    assert figures() == before
    assert [(tool, sums.count) for tool, sums in before[1]] == [("Read", 25)]


def _late_work(ann, _):
    ann.send(*work_of("late", NOW - timedelta(days=70)))


def _a_larger_repeat(ann, _):
    ann.send(request("secret-2", 50_000, "secret"))


def _a_new_price(*_):
    Price.objects.create(model="unheard-of", input=1, output=2)
    assert repricing.catch_up(60)


def _a_hidden_session(ann, _):
    deleting.hide(ann.session("secret"))


def _a_deleted_session(ann, _):
    deleting.delete(ann.session("secret"))


def _an_erased_session(ann, settings):
    settings.ULLAGE_DELETED_SPEND = "keep"
    assert deletion.delete_session(ann.session("secret").pk)


def _a_session_opened_by_mistake(ann, _):
    with working() as work:
        rows = ann.session("secret").requests.all()
        deletion.removal.remove(list(rows))
    rolling_up.catch_up()
    with working() as work:
        work.sessions.delete([ann.session("secret").pk])


def _a_deleted_user(ann, _):
    deletion.delete_user(ann.sender.token.user)


def _a_user_deleted_by_a_program(ann, _):
    ann.sender.token.user.delete()


@pytest.mark.parametrize(
    "change",
    [
        *(_late_work, _a_larger_repeat, _a_new_price, _a_hidden_session, _a_deleted_session),
        *(_an_erased_session, _a_session_opened_by_mistake),
        *(_a_deleted_user, _a_user_deleted_by_a_program),
    ],
)
def test_a_change_to_the_past_shows_at_once_and_after_rolling_up(people, settings, change):
    others = people[1:]
    before = list(reports(others, thorough=False))
    change(people[0], settings)
    assert list(reports(others, thorough=False)) != before
    assert_same_as_without(others)
    settle()
    assert_same_as_without(others)
    assert [wrong for block in rollups.blocks() for wrong in rollups.discrepancies(*block)] == []


def test_a_deleted_sessions_project_leaves_them(people):
    def kept():
        return [table.objects.filter(project="secret").exists() for table in rollups._LABELS]

    assert kept() == [True, True]
    deleting.delete(Session.objects.get(name="secret"))
    settle()
    assert kept() == [False, False]


@pytest.mark.parametrize(("table", "column"), [(UsageRollup, "input"), (FindingRollup, "tokens")])
def test_verify_finds_a_wrong_one(people, table, column):
    table.objects.filter(pk=table.objects.latest("pk").pk).update(**{column: F(column) + 1})
    result = CliRunner().invoke(verify)
    assert (result.exit_code, "roll-up" in result.output) == (1, True)


def test_a_server_makes_them_by_itself(server, api):
    api.send(*work_of("old", NOW - timedelta(days=9)))
    eventually(lambda: FindingRollup.objects.exists() and not rollups.stale_days(), 40)
    assert api.spent() == (3, 21_070)


def test_the_sessions_of_very_many_requests_are_listed_on_request(people, admin, monkeypatch):
    monkeypatch.setattr("sessions_app.pages.spending.MOST_LISTED", 3)
    path, listed = "/usage/?period=all&user=ann", "What each used of the above"
    assert "Listing the sessions of 28 requests" in (words := words_on(path, admin))
    assert listed not in words
    assert listed in words_on(f"{path}&all=sessions", admin)
    assert listed in words_on(f"{path}&project=secret", admin)
