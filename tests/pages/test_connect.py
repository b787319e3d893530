import json
import re
import shlex
from contextlib import closing
from html import unescape
from http.client import HTTPConnection

import pytest
from opentelemetry.util.re import parse_env_headers

from sessions_app.pages.connect import ConnectPage
from tests.support import event, eventually, reading
from tests.support.otlp import call, traces
from tests.support.server import exchange
from ullage.wire import MAX_EXPORT_BYTES, MAX_FRAME_BYTES

BAD = reading(-1)
OWN_PARENT = event("open", parent="s")


def status(user):
    return unescape(str(ConnectPage(user.pk).fragments()["status"]))


def export(api, body, **headers):
    headers = {"Content-Type": "application/json", **headers}
    return api.http.post(f"{api.url}/v1/traces", content=json.dumps(body), headers=headers)


def assert_failing(user, reason):
    assert reason
    eventually(lambda: reason in status(user))
    assert "Events are being rejected" in status(user)
    assert "Connected" not in status(user)


@pytest.mark.parametrize("rejected", [BAD, OWN_PARENT], ids=["parser", "writer"])
def test_a_rejected_post_shows_its_reason(api, admin, rejected):
    assert_failing(admin, api.post(rejected)["rejected"][0]["error"])


def test_an_unreadable_post_shows_its_reason(api, admin):
    assert api.http.post("/events", content="{").status_code == 400
    assert_failing(admin, "not valid JSON")


def test_each_kind_of_rejection_on_a_socket_shows_its_reason(server, api, admin):
    with api.socket() as socket:
        for seq, rejected in enumerate([BAD, OWN_PARENT]):
            reply = exchange(socket, {"seq": seq, "events": [rejected]})
            assert_failing(admin, reply["rejected"][0]["error"])
        assert_failing(admin, exchange(socket, {"events": [reading(1)]})["error"])
    with api.socket("/ws/acp") as socket:
        assert_failing(admin, exchange(socket, {"from": "nobody"})["error"])


def test_each_kind_of_rejected_export_shows_its_reason(api, admin):
    reply = export(api, traces(call(1, tokens=-5))).json()
    assert_failing(admin, reply["partialSuccess"]["errorMessage"])
    assert_failing(admin, export(api, {"resourceSpans": 7}).json()["message"][:40])
    assert export(api, {}, **{"Content-Type": "text/plain"}).status_code == 415
    assert_failing(admin, "Content-Type must be")
    export(api, traces(call(2), call(3, tokens=-5)))
    assert "Connected" in status(admin)
    assert "Some events were rejected" in status(admin)


@pytest.mark.parametrize(
    ("path", "limit"), [("/api/v1/events", MAX_FRAME_BYTES), ("/v1/logs", MAX_EXPORT_BYTES)]
)
def test_a_body_refused_unread_for_its_size_shows_its_reason(server, api, admin, path, limit):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=15)) as sender:
        sender.request("POST", path, headers={**api.headers, "Content-Length": limit + 1})
        assert sender.getresponse().status == 413
    assert_failing(admin, f"too large: the limit is {limit:,} bytes")


def test_the_status_follows_a_sender_that_breaks_and_mends(api, admin, member):
    api.send()
    assert "Waiting for the first event" in status(admin)
    api.send(reading(1))
    assert "Connected" in status(admin)
    assert "rejected" not in status(admin)
    assert_failing(admin, reason := api.post(BAD)["rejected"][0]["error"])
    assert "rejected" not in status(member)
    for mended in ([reading(2)], [reading(3), BAD]):
        api.post(*mended)
        assert all(text in status(admin) for text in ("Connected", "Some events were", reason))


def test_a_reason_that_quotes_odd_text_is_stored_and_costs_no_event(api, admin):
    api.post(event("<b>\0" + "x" * 2_000), event("\ud800"), reading(7))
    assert api.session()["used"] == 7
    assert "Some events were rejected" in status(admin)
    assert "<b>?" not in str(ConnectPage(admin.pk).fragments()["status"])


def test_the_recipes_header_works_whether_or_not_the_agent_decodes_it(api, admin, client):
    client.force_login(admin)
    page = unescape(client.post("/connect/", {"name": "new", "scope": "ingest"}).text)
    (setting,) = shlex.split(re.search(r"OTEL_EXPORTER_OTLP_HEADERS=(\".*?\")", page)[1])
    as_written = setting.partition("=")[2]
    assert as_written == parse_env_headers(setting, liberal=True)["authorization"]
    assert export(api, traces(call(1)), Authorization=as_written).status_code == 200


def test_a_copied_header_with_an_encoded_space_works_at_every_endpoint(server, api):
    copied = {"Authorization": f"Bearer%20{api.token}"}
    assert export(api, traces(call(1)), **copied).status_code == 200
    assert api.http.post("/events", json={"events": []}, headers=copied).status_code == 200
    with server.socket("/ws/ingest", copied) as socket:
        assert exchange(socket, {"seq": 1, "events": []}) == {"ack": 1}
    for wrong in ("Bearer%20", f"Bearer%20{api.token}x", f"Basic%20{api.token}", api.token):
        assert export(api, {}, Authorization=wrong).status_code == 401
