"""Sessions of one name are told apart, and called the same everywhere."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.core.meter import Meter
from sessions_app.models import Alert, Session
from sessions_app.models.twins import short_ids
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.pages import words_on
from tests.support.turns import ago
from ullage.commands import board_text

UUID = "01a2ad08-46d7-7062-9b45-{}"


def shown(api):
    return [one["short_id"] for one in reversed(api.get("/sessions")["items"])]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([UUID.format("00000000aaaa"), UUID.format("00000000bbbb")], ["aaaa", "bbbb"]),
        ([UUID.format("00000011aaaa"), UUID.format("00000022aaaa")], ["11aaaa", "22aaaa"]),
        (["20261226_1", "20261225_1"], ["20261226_1", "20261225_1"]),
        (["ses_4f2a9c01ffeAbCd", "ses_4f2a9c01ffeWxYz"], ["AbCd", "WxYz"]),
    ],
)
@pytest.mark.parametrize("called", [{"project": "shop"}, {"title": "Fix the tests"}])
def test_twins_show_the_end_of_their_ids(api, names, expected, called):
    api.send(*(event("open", name, **called) for name in names))
    assert shown(api) == expected
    assert api.session(names[0])["short_id"] == expected[0]


def test_one_id_on_two_machines_falls_back_on_the_pages_number(api):
    for source in ("laptop", "desktop"):
        api.send(event("open", project="shop"), source=source)
    assert shown(api) == [f"#{session.pk}" for session in Session.objects.order_by("pk")]


def test_names_that_differ_only_where_a_row_cuts_them_or_in_case_are_twins(api):
    titles = {"a": "Refactor the payment page", "b": "refactor the  payment API", "c": "Other"}
    api.send(*(event("open", name, title=title) for name, title in titles.items()))
    assert shown(api) == ["a", "b", None]
    api.http.patch(f"/sessions/{api.session('b')['id']}", json={"title": "Other"})
    assert shown(api) == [None, "b", "c"]


def test_every_page_the_terminal_and_an_alert_call_it_the_same(api, admin, capsys):
    api.send(*(event("open", name, project="shop") for name in ("one", "two")))
    api.send(reading(95, 100, "two"), request("r", 95, "two"))
    for path in ("/", "/?q=two", "/usage/?project=shop", f"/sessions/{api.session('two')['id']}/"):
        assert "shop two" in words_on(path, admin), path
    board_text.show(api.get("/board"))
    assert "shop two" in capsys.readouterr().out
    assert Alert.objects.get(kind="fill").title == "shop (two) is 95% full"


def test_another_users_session_is_no_twin(api, api_for, member):
    api.send(event("open", "one", project="shop"))
    (theirs := api_for(member)).send(event("open", project="shop"), reading(95, 100))
    assert shown(theirs) == [None]
    assert Alert.objects.get().title == "shop is 95% full"


def test_history_that_arrives_with_it_is_no_twin(api):
    old = event("open", "old", project="shop", at=ago(200_000))
    api.send(old, event("open", project="shop"), reading(95, 100))
    assert Alert.objects.get().title == "shop is 95% full"


def test_an_id_that_is_its_name_is_not_repeated(api):
    api.send(event("open", "shop"), event("open", "other", project="shop"))
    assert shown(api) == [None, "other"]


def test_a_title_leaves_the_project_and_branch_in_view_and_they_can_be_searched(api, admin):
    api.send(event("open", title="Fix login", project="shop", branch="fix/Ünï"), event("open", "x"))
    assert "Fix login shop branch fix/Ünï ·laptop" in words_on("/", admin)
    assert [one["branch"] for one in api.get("/sessions", q="ünÏ")["items"]] == ["fix/Ünï"]


def test_no_two_twins_ever_look_alike(db):
    @settings(derandomize=True, deadline=None, max_examples=100)
    @given(st.lists(st.text("ab1# é", min_size=1, max_size=14), min_size=2, max_size=8))
    def check(names):
        twins = [Session(pk=n + 1, user_id=1, name=name) for n, name in enumerate(names)]
        for twin in twins:
            twin.meter = Meter(project="shop")
        assert len(set(short_ids(twins).values()) - {""}) == len(twins)

    check()
