import csv
from datetime import UTC, datetime, timedelta

import pytest

from sessions_app.models import Alert, Delivery, Destination, Provider, ProviderStatus
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.pages import signed_in, words_on
from tests.support.team import person

YESTERDAY = datetime.now(UTC).replace(hour=3, minute=7) - timedelta(days=1)


@pytest.fixture
def anna(api_for, settings):
    settings.ULLAGE_STAFF_SEES = "totals"
    anna, at = person("anna", "web"), YESTERDAY.isoformat()
    api_for(anna).send(
        event("open", project="shop", model="m", agent="codex", at=at), request("r", 700, at=at)
    )
    api_for(person("cy", "data")).send(request("other", 50, at=at))
    return anna


def test_staff_get_the_totals_by_person_team_model_agent_and_day(anna, api):
    def by(grouping):
        return {row["key"]: row["input"] for row in api.get("/usage", group_by=grouping)["items"]}

    assert by("user") == {"anna": 700, "cy": 50}
    assert by("team") == {"web": 700, "data": 50}
    assert (by("model")["m"], by("agent")["codex"]) == (700, 700)
    assert by("day") == {str(YESTERDAY.date()): 750}
    rows = list(csv.DictReader(api.http.get("/usage/export?format=csv").text.splitlines()))
    assert [(row["day"], row["user"], row["input"]) for row in rows] == [
        (str(YESTERDAY.date()), "anna", "700"),
        (str(YESTERDAY.date()), "cy", "50"),
    ]


@pytest.mark.parametrize(
    "query",
    [
        "group_by=project",
        "group_by=provider",
        "project=shop",
        "since=2026-01-01T03:00:00Z",
        "until=2026-01-01T00:00:00%2B05:45",
        "tz=Asia/Kathmandu",
    ],
)
def test_a_question_that_would_tell_more_is_refused_but_not_of_oneself(anna, api, query):
    refused = api.http.get(f"/usage?{query}")
    assert (refused.status_code, "Other people's usage" in refused.text) == (403, True)
    assert api.http.get(f"/usage?{query}&user=admin").status_code == 200


def test_a_lead_gets_their_teams_totals_alone(anna, api_for):
    lead = person("lee", leads=["web"])
    assert api_for(lead).spent() == (1, 700)
    assert api_for(lead).get("/usage", user="cy")["total"]["input"] == 0
    assert "anna" in words_on("/usage/", lead)
    assert "cy " not in words_on("/usage/", lead)


def test_her_alerts_go_to_no_destination_of_the_server(anna, api_for):
    Destination.objects.create(name="ops", url="json://127.0.0.1:1")
    api_for(anna).send(reading(95, 100))
    assert ({one.user for one in Alert.objects.all()}, Delivery.objects.count()) == ({anna}, 0)


def test_her_own_page_says_who_sees_what(anna, settings):
    person("lee", leads=["web"])
    words = words_on("/me/", anna)
    assert "admin (staff), lee (your lead) can see your totals by day" in words
    assert "Projects, by folder name shop only you" in words
    settings.ULLAGE_STAFF_SEES = "all"
    assert "Projects, by folder name shop Staff and your leads" in words_on("/me/", anna)


def test_a_superuser_cannot_become_her_through_the_admin_site(anna, admin):
    client = signed_in(admin)
    client.post("/admin/sessions_app/token/add/", {"user": anna.pk, "name": "x", "scope": "read"})
    fields = dict.fromkeys(["password1", "password2"], "a long enough phrase")
    client.post(f"/admin/auth/user/{anna.pk}/password/", fields | {"usable_password": "true"})
    anna.refresh_from_db()
    assert (anna.tokens.filter(name="x").exists(), anna.has_usable_password()) == (False, False)


def test_a_day_that_has_no_midnight_is_a_whole_day(anna, api, settings):
    settings.ULLAGE_TIME_ZONE = "America/Santiago"
    replies = [api.http.get(f"/usage?since=2026-09-06T0{hour}:00:00Z") for hour in (4, 5)]
    assert [reply.status_code for reply in replies] == [200, 403]


def test_her_tools_are_refused_rather_than_shown_as_none(anna, api):
    replies = [api.http.get(f"/usage/tools?user={name}") for name in ("anna", "admin")]
    assert [reply.status_code for reply in replies] == [403, 200]


@pytest.mark.parametrize("sees", ["all", "totals"])
def test_the_time_of_a_providers_check_is_hidden_since_sessions_move_it(api, admin, settings, sees):
    settings.ULLAGE_STAFF_SEES = sees
    Provider.objects.create(name="p", url="http://127.0.0.1:1", kind="vllm")
    ProviderStatus.objects.update(checked_at=datetime.now(UTC), answered_at=datetime.now(UTC))
    (listed,), metrics = api.get("/limits")["providers"], signed_in(admin).get("/metrics").text
    shown = {
        bool(listed["checked_at"] or listed["answered_at"]),
        "ullage_provider_checked_timestamp_seconds{" in metrics,
        "answering checked" in words_on("/providers/", admin),
    }
    assert (shown, "ullage_provider_up{" in metrics) == ({sees == "all"}, True)
