"""Seeded fuzzing of what takes outside input: no failure, and no neighbour lost."""

import json
import random
from urllib.parse import quote

import pytest
from django.test import Client

from sessions_app.models import Request, Session, Token
from tests.support import event, reading
from tests.support.database import assert_exact
from tests.support.ledger import request
from tests.support.recordings import RECORDINGS, frames
from tests.support.server import exchange

JUNK = [
    *(None, True, 0, -1, 1, 7, 10**9, 2**63, 10**400, 0.5, 1e308, float("nan"), float("-inf")),
    *(
        "",
        " ",
        "a",
        "b",
        "\0",
        "\ud800",
        "😀" * 255,
        "x" * 5000,
        "../..",
        "%",
        "'",
        "1e999999",
        "١",
    ),
    *("1970-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2026-02-30T00:00:00Z"),
    *([], [[]], [{}], {}, {"a": {"\0": 1}}),
]
COUNTS = {"input": 5, "output": 1}
VALID = [
    event("open", "a", agent="x", provider="p", model="m", limit=9, parent="b", metadata={"k": 1}),
    event("open", "b", forked_from="a", forked_after="a", project="p", title="t", id="i"),
    event("configure", "a", provider="q", model="gpt-5", model_id="m", limit=None),
    reading(5, 9, "a", cost={"amount": 1, "currency": "USD"}, at="2026-01-01T00:00:00Z"),
    request("a", 5, "a", http_request="b", model="gpt-5", cache_read=2, provisional=True),
    request("b", 5, "b", reasoning=9, context=False, at="2026-01-01T00:00:00Z"),
    event(
        "aggregate",
        "b",
        requests=[{"request": "b", **COUNTS}],
        entries=[COUNTS] * 2,
        totals={"requests": 3, **COUNTS},
    ),
    event("state", "a", state="idle", outcome="failed", usage=COUNTS),
    event("compaction", "b", before=9, after=1),
    event("cost_update", "b", cost={"amount": 2, "currency": "USD", "opening": True}),
    event("close", "a"),
]


def damaged(value, luck, odds):
    if luck.random() < odds:
        return luck.choice(JUNK)
    if isinstance(value, dict):
        return {k: damaged(v, luck, odds) for k, v in value.items() if luck.random() > odds / 2}
    return [damaged(item, luck, odds) for item in value] if isinstance(value, list) else value


@pytest.fixture
def client(admin):
    secret = Token(user=admin, name="fuzz", scope="admin").issue()
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    client.force_login(admin)
    return client


def test_damaged_events_cost_only_themselves(client):
    luck, rejected = random.Random(0), 0
    for round_ in range(150):
        events = [damaged(luck.choice(VALID), luck, 0.12) for _ in range(20)]
        events.insert(place := luck.randrange(20), request(f"good-{round_}", 1234, "good"))
        body = json.dumps({"source": f"source-{round_ // 3}", "events": events})
        reply = client.post("/api/v1/events", body, "application/json")
        assert reply.status_code == 200, body
        assert place not in [rejection["index"] for rejection in reply.json().get("rejected", [])]
        rejected += len(reply.json().get("rejected", []))
    assert 500 < rejected < 2500
    assert Request.objects.filter(session__name="good").count() == 150
    assert_exact()
    pages = [session.get_absolute_url() for session in Session.objects.all()[:60]]
    for path in (
        "/?state=all",
        "/providers/",
        "/api/v1/sessions?limit=1000",
        "/api/v1/usage",
        *pages,
    ):
        assert client.get(path).status_code == 200, path


def test_damaged_acp_never_ends_the_socket(server, api):
    luck = random.Random(0)
    for name in RECORDINGS:
        with api.socket(f"/ws/acp?source={name}&titles=1") as socket:
            for frame in frames(name):
                socket.send(json.dumps({**frame, "message": damaged(frame["message"], luck, 0.04)}))
            update = {"sessionUpdate": "usage_update", "used": 4321}
            params = {"sessionId": "good", "update": update}
            # The damage may have left a fork unanswered, which holds back unknown sessions.
            socket.send(
                json.dumps(
                    {
                        "from": "client",
                        "message": {"id": "x", "method": "session/prompt", "params": params},
                    }
                )
            )
            socket.send(json.dumps({"method": "session/update", "params": params}))
            reply = exchange(socket, "{")
            while "not valid JSON" not in reply["error"]:
                assert "retry" not in reply
                reply = json.loads(socket.recv(15))
    good = api.get("/sessions", session="good")["items"]
    assert [session["used"] for session in good] == [4321] * len(RECORDINGS)
    assert_exact()


def test_every_operation_in_the_openapi_document_survives_bad_arguments(client):
    client.post("/api/v1/events", {"events": VALID}, "application/json")
    luck, document = random.Random(0), client.get("/api/v1/openapi.json").json()
    schemas, statuses = document["components"]["schemas"], set()

    def value_for(schema):
        plausible = schema.get("enum") or ["a", "5", "2026-01-01T12:00:00Z"]
        return luck.choice(JUNK if luck.random() < 0.5 else plausible)

    for route, operations in document["paths"].items():
        for method, operation in [*operations.items()] * 80:
            if not Session.objects.exists():  # The last operation deleted it.
                client.post("/api/v1/events", {"events": VALID}, "application/json")
            path, query = route, []
            for parameter in operation.get("parameters", []):
                text = quote(str(value_for(parameter["schema"])), safe="", errors="surrogatepass")
                if parameter["in"] == "path":
                    path = path.replace(
                        "{id}", luck.choice([text, str(Session.objects.first().pk)])
                    )
                elif parameter.get("required") or luck.random() < 0.3:
                    query.append(f"{parameter['name']}={text}")
            body = ""
            if described := operation.get("requestBody"):
                schema = described["content"]["application/json"]["schema"]
                fields = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)[
                    "properties"
                ]
                body = json.dumps(
                    {n: value_for(s) for n, s in fields.items() if luck.random() < 0.6}
                )
            reply = client.generic(method, f"{path}?{'&'.join(query)}", body, "application/json")
            assert reply.status_code < 500, (method, path, query, body)
            statuses.add(reply.status_code)
    assert {200, 400, 404, 422} <= statuses
