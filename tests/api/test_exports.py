import csv
import io
from decimal import Decimal

import httpx
from prometheus_client.parser import text_string_to_metric_families

from sessions_app.api.metrics import MODELS_NAMED
from tests.support import event, reading
from tests.support.ledger import request


def test_an_export_is_streamed_whole_and_adds_up_to_the_report(server, api):
    api.send(event("open", project="=HYPERLINK(1)", model="gpt-5"))
    for start in range(0, 2_500, 500):
        api.send(
            *(request(f"r{n}", n, at="2026-01-01T23:30:00Z") for n in range(start, start + 500))
        )
    api.send(reading(1, session="acp", cost={"amount": "0.5", "currency": "USD"}))
    report = api.get("/usage")

    reply = api.http.get("/usage/export", params={"format": "csv", "tz": "Europe/Paris"})
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert "Content-Length" not in reply.headers
    assert (len(rows), rows[0]["project"], rows[0]["at"]) == (
        2_501,
        "'=HYPERLINK(1)",
        "2026-01-02T00:30:00+01:00",
    )
    assert sum(Decimal(row["cost"]) for row in rows) == Decimal(report["cost"]["USD"])

    items = api.get("/usage/export", project="=HYPERLINK(1)")["items"]
    assert (sum(item["input"] for item in items), items[0]["project"]) == (
        report["total"]["input"],
        "=HYPERLINK(1)",
    )
    assert api.get("/usage/export", project="none")["items"] == []


def test_a_member_exports_only_their_own(server, api, api_for, member):
    api.send(request("theirs"))
    api_for(member).send(request("mine"))
    assert [item["request"] for item in api_for(member).get("/usage/export")["items"]] == ["mine"]
    assert api_for(member).get("/usage/export", user="admin")["items"] == []


def test_an_unknown_time_zone_is_named(api):
    reply = api.http.get("/usage", params={"tz": "../../etc/passwd"})
    assert reply.status_code == 422
    assert "tz: " in reply.json()["error"]


def test_metrics_are_for_staff_and_have_bounded_labels(server, api, api_for, admin, member):
    def scrape(headers):
        return httpx.get(f"{server.url}/metrics", headers=headers, trust_env=False)

    def samples():
        families = text_string_to_metric_families(scrape(api.headers).text)
        return {
            (s.name, *s.labels.values()): s.value for family in families for s in family.samples
        }

    others = ({}, api_for(member).headers, api_for(admin, "read").headers)
    assert [scrape(headers).status_code for headers in others] == [401, 403, 403]
    api.send(event("state", state="waiting"), request("r", model='a"\n\\b'))
    api.send(*(request(f"r{n}", 1, f"s{n}", model=f"m{n}") for n in range(MODELS_NAMED + 10)))
    before = samples()
    api.send(*(request(f"x{n}", 1, f"x{n}", model=f"x{n}") for n in range(200)))
    after = samples()
    assert before.keys() == after.keys()
    assert (after["ullage_requests", "other"], after["ullage_requests", 'a"\n\\b']) == (211, 1)
    assert after["ullage_sessions", "waiting"] == 1
