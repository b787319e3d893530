from datetime import timedelta

from sessions_app.models import Session
from sessions_app.pages.chart import Chart, Point
from sessions_app.pages.timeline import MAX_POINTS, chart_of
from tests.support import reading
from tests.support.meters import START, stamp


def test_a_long_history_is_thinned_without_losing_its_peak_or_its_end(api):
    fills = [9000 if n == 431 else 100 + n for n in range(1000)]
    api.send(*(reading(used, 10_000, at=stamp(n)) for n, used in enumerate(fills)))
    shown = [column["point"].used for column in chart_of(Session.objects.get()).hover_columns]
    assert len(shown) <= MAX_POINTS + 1
    assert (max(shown), shown[-1]) == (9000, 1099)


def test_an_unknown_limit_leaves_a_gap_in_the_line():
    limits = [100, None, 100]
    points = [Point(START + timedelta(minutes=n), 10, limit) for n, limit in enumerate(limits)]
    assert Chart(points, []).limit_line.count("M") == 2


def test_a_single_empty_reading_still_has_axes():
    assert [tick["tokens"] for tick in Chart([Point(START, 0, None)], []).token_ticks] == [0, 1]
