import pytest

from benchmarks.quota_forecast import PEOPLE, WEEK, simulate
from sessions_app.core.quotas.course import Course, Reading
from sessions_app.core.quotas.forecast import DAY, HOUR, runs_out
from tests.support.quotas import minutes_of, only, read, rising


def office_weeks(percent_a_day, until):
    """From a Monday's midnight: 09:00 to 17:00 on weekdays."""
    courses, used = {}, {}
    for at in range(0, until + 1, 900):
        if at // DAY % 7 < 5 and 9 * HOUR < at % DAY <= 17 * HOUR:
            week = at // WEEK
            used[week] = used.get(week, 0) + percent_a_day(week) / 32
            reading = Reading(at, round(used[week], 3), "s", (week + 1) * WEEK)
            courses.setdefault(week, Course()).follow(reading)
    *earlier, course = courses.values()
    return runs_out(course, WEEK, earlier, until)


def test_a_steady_pace_runs_out_inside_the_range(api):
    api.send(*rising(20, 60))
    earliest, latest = map(minutes_of, only(api)["runs_out"].values())
    assert 20 < earliest < 40 < latest < 80


@pytest.mark.parametrize(
    "readings",
    [
        lambda: [read(90)],
        lambda: [read(5, -60), read(10, -30), read(15)],
        lambda: [read(10, -120), read(80, -60), read(80)],
        lambda: [read(90, -10), read(100)],
        lambda: [read(p, at, minutes=10_080, resets_in=5_000) for p, at in ((10, -1_200), (80, 0))],
        lambda: rising(20, 60, resets_in=25),
    ],
    ids=["one reading", "slow", "resting", "used up", "a leap", "the reset comes first"],
)
def test_no_forecast(api, readings):
    api.send(*readings())
    assert only(api)["runs_out"] is None


def test_a_week_allows_for_nights_and_the_weekend():
    # At the pace of its working hours, this would be gone by Wednesday morning.
    assert office_weeks(lambda week: 17, 2 * WEEK + DAY + 15 * HOUR) is None


def test_a_heavy_week_runs_out_in_working_hours():
    earliest, latest = office_weeks(lambda week: 19 if week < 2 else 35, 2 * WEEK + DAY + 17 * HOUR)
    truth = 2 * WEEK + 2 * DAY + 9 * HOUR + 30 / 35 * 8 * HOUR
    assert earliest < truth < latest
    assert all(9 * HOUR <= moment % DAY <= 18 * HOUR for moment in (earliest, latest))


@pytest.mark.parametrize("length", [5 * HOUR, WEEK])
def test_it_mostly_holds_on_simulated_days(length):
    assert simulate(PEOPLE["Office hours, steady"], length, 8).held > 0.7
