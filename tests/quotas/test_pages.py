import re

import pytest
from django.conf import settings
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus

from sessions_app.models import Alert, Quota, QuotaReading, QuotaWindow
from sessions_app.writing import deletion
from tests.support import event
from tests.support.pages import signed_in, words_on
from tests.support.quotas import (
    call,
    gauges,
    minutes_of,
    opened,
    quota,
    read,
    rising,
    stamp,
    window,
)
from ullage.commands import board_text

TIME = r"\d+ \w+ \d\d:\d\d UTC"


def failed(at=0, session="s", **fields):
    return event("state", session, state="idle", outcome="failed", at=stamp(at), **fields)


def metrics(admin):
    families = text_string_to_metric_families(signed_in(admin).get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {(s.name, s.labels["minutes"]): s.value for s in samples if "minutes" in s.labels}


def test_people_with_no_plan_see_nothing_new(api, admin, capsys):
    api.send(opened())
    board_text.show(api.get("/board"))
    assert "quota" not in (words_on("/", admin) + capsys.readouterr().out).lower()
    assert metrics(admin) == {}
    assert "No plan has reported yet" in words_on("/quotas/", admin)


def test_the_board_the_terminal_and_the_metrics_carry_each_gauge(api, admin, capsys):
    api.send(*rising(20, 60), quota(window(95, 10_080, -1), at=-9))
    board = words_on("/", admin)
    assert re.search(f"60% used runs out about {TIME} to {TIME}, before the reset at {TIME}", board)
    assert re.search(f"Claude weekly as of {TIME} unknown reset {TIME}, and not read since", board)
    board_text.show(api.get("/board"))
    printed = capsys.readouterr().out
    assert re.search(
        r"5-hour .* 60% +runs out about \S+ to \S+, before the reset at \S+ · as", printed
    )
    assert re.search(r"weekly +unknown .* as of 9 min ago", printed)
    found = metrics(admin)
    assert found["ullage_quota_used_percent", "300"] == 60
    assert ("ullage_quota_runs_out_timestamp_seconds", "300") in found
    assert ("ullage_quota_used_percent", "10080") not in found


def test_the_page_shares_by_session_project_model_and_machine(api, admin):
    api.send(opened(title="Rack", project="cellar"), opened("kid", parent="s", project="cellar"))
    api.send(opened("far", project="shop", model="claude-haiku-4-5"), source="desktop")
    api.send(call(3_000, -50, "far"), source="desktop")
    api.send(read(10, -60), call(1_000, -50), call(1_000, -50, "kid"), read(19, -40))
    words = words_on("/quotas/", admin).replace(" Estimated share", ":")
    for shown in (
        "Who used its 19% estimates",
        "By session: Rack 6% shop 3% elsewhere 10%",
        "By project: cellar 6% shop 3% elsewhere 10%",
        "By model: claude-sonnet-4-6 6% claude-haiku-4-5 3% elsewhere 10%",
        "By machine: laptop 6% desktop 3% elsewhere 10%",
        "includes the 10% that was gone before the first reading",
    ):
        assert shown in words.replace("Estimated share", ":")


def test_past_windows_show_the_cap_and_a_change_in_the_allowance(api, admin):
    api.send(opened(at=-2_000))
    for reset, peak in ((-900, 50), (-400, 100)):
        readings = (read(p, reset - 200 + p, resets_in=reset) for p in (0, peak))
        api.send(*readings, call(100_000, reset - 180))
    words = words_on("/quotas/", admin)
    assert "Used up in 1 of 2 windows" in words
    assert re.search(rf"100% {TIME} ≈ 1K ≈ \$0.003 {TIME} 50% – ≈ 2K ≈ \$0.006", words)
    first = QuotaWindow.objects.earliest("latest_reset")
    assert "Who used its 50%" in words_on(
        f"/quotas/?quota={first.quota_id}&window={first.pk}", admin
    )


@pytest.mark.parametrize("query", ["user=x", "window=9" + "9" * 30, "page=-1", "user=77&quota="])
def test_a_bad_address_shows_the_usual_page(api, admin, query):
    api.send(read(7))
    assert "Who used its 7%" in words_on(f"/quotas/?{query}", admin)


def test_labels_stay_text(api, admin, capsys):
    api.send(quota(window(90, scope="<i>x"), account='<b id="x">\x1b[2J\n', provider="<u>"))
    for path in ("/", "/quotas/", "/alerts/"):
        html = signed_in(admin).get(path).text
        assert ("&lt;i&gt;x" in html, re.search('<i>|<u>|<b id="x"', html)) == (True, None)
    board_text.show(api.get("/board"))
    assert "\x1b" not in capsys.readouterr().out
    assert metrics(admin)["ullage_quota_used_percent", "300"] == 90


def test_a_members_quotas_are_theirs_and_staffs_alone(server, api, api_for, admin, member):
    api.send(quota(window(91), account="secret"))
    (theirs := api_for(member)).send(quota(window(5), account="secret"))
    own, other = (Quota.objects.get(user=user).pk for user in (member, admin))
    assert [[g["used_percent"] for g in gauges(one)] for one in (api, theirs)] == [[91, 5], [5]]
    for path in ("/", "/alerts/", "/quotas/", f"/quotas/?user={admin.pk}"):
        assert "91%" not in words_on(path, member)
    window_id = Quota.objects.get(pk=other).current_id
    assert "91%" not in words_on(f"/quotas/?quota={own}&window={window_id}", member)
    assert "5% used" in words_on(f"/quotas/?user={member.pk}", admin)
    client = signed_in(member)
    assert client.get(f"/quotas/?quota={other}").status_code == 404
    assert client.post(f"/quotas/{other}/forget/").status_code == 404
    key = settings.SESSION_COOKIE_NAME
    headers = {"Cookie": f"{key}={client.cookies[key].value}", "Origin": server.url}
    with server.socket(f"/ws/quotas/{own}", headers) as socket:
        assert any("5% used" in socket.recv(15) for _ in range(5))
    with pytest.raises(InvalidStatus):
        server.socket(f"/ws/quotas/{other}", headers)
    assert api_for(member, "ingest").http.get("/quotas").status_code == 403


def test_forgetting_a_quota_keeps_the_others_and_the_usage(api, admin):
    api.send(opened(), call(500, -5), quota(window(5), window(6, 10_080), session="s"))
    signed_in(admin).post(f"/quotas/{gauges(api)[0]['id']}/forget/")
    assert ([gauge["minutes"] for gauge in gauges(api)], api.spent()) == ([10_080], (1, 500))


def test_a_deleted_user_takes_their_quotas_along(api_for, member):
    api_for(member).send(read(100))
    deletion.delete_user(member)
    assert not any(table.objects.exists() for table in (Quota, QuotaReading, QuotaWindow, Alert))


def test_a_session_stopped_by_its_quota_says_so_until_it_goes_on(api, admin, capsys):
    api.send(opened(), read(100, -2), failed(-1))
    session = api.session()
    assert (session["reason"], minutes_of(session["resets_at"])) == ("quota", 200)
    assert re.search(f"out of quota until {TIME}", words_on("/", admin))
    page = words_on(f"/sessions/{session['id']}/", admin)
    assert re.search(
        f"by its quota, it seems.* 5-hour allowance used up. It resets at {TIME}", page
    )
    board_text.show(api.get("/board"))
    assert "out of quota, until" in capsys.readouterr().out
    api.send(event("state", state="working"))
    assert (api.session()["reason"], api.session()["resets_at"]) == (None, None)


def test_the_later_of_two_used_up_windows_gives_the_reset(api):
    api.send(quota(window(100), window(100, 10_080, 3_000), session="s", at=-2), failed(-1))
    assert minutes_of(api.session()["resets_at"]) == 3_000


def test_a_new_window_brings_the_quota_back_early(api):
    api.send(read(100, -3), failed(-2, out_of_quota=True), read(1, 0, "other", resets_in=300))
    assert api.session()["quota_is_back"] is True


def test_a_leap_across_a_long_pause_says_nothing_of_the_allowance(api, admin):
    api.send(opened(), read(0, -200, resets_in=50), call(1_100, -2), read(60, -1, resets_in=50))
    assert "What 1% bought" not in words_on("/quotas/", admin)


def test_once_the_reset_has_passed_the_quota_is_back(api, admin):
    api.send(failed(-30, out_of_quota=True, resets_at=stamp(-1)))
    assert (api.session()["quota_is_back"], "quota is back" in words_on("/", admin)) == (True, True)


def test_other_failures_are_not_blamed_on_the_quota(api):
    api.send(opened(), read(99, -20), failed(-10), read(100, -5))
    api.send(opened("keyed", agent="goose"), failed(-1, "keyed"))
    api.send(failed(-9, "again", out_of_quota=True))
    api.send(event("state", "again", state="working", at=stamp(-5)), failed(-4, "again"))
    assert [api.session(name)["reason"] for name in ("s", "keyed", "again")] == [None] * 3
