import copy
import json
import random

import pytest
from django.test import Client

from sessions_app.ledger.audit import discrepancies
from sessions_app.models import Event, Session, Token
from tests.support.otlp import as_document, bodies
from ullage.events import parse_event
from ullage.sources.otlp.attributes import KEPT

TEXTS = ("", "x" * 300, "\0", "\ud800", "-1", "NaN", "1e999", "9" * 30, "a#1", "[1m]", "²")
JUNK = [
    *({"stringValue": text} for text in TEXTS),
    *({"intValue": str(number)} for number in (-1, 0, 1, 10**9, 2**63 - 1)),
    *({"doubleValue": number} for number in (0.5, -0.0, 1e-300, 1e300, "NaN", "Infinity")),
    {"boolValue": True},
    {"bytesValue": "AA=="},
    {"arrayValue": {"values": [{"intValue": 1}]}},
    {"kvlistValue": {}},
    {},
]
NAMES = sorted(KEPT | {"output"})


def mangled(document, luck):
    """Junk goes where it will be read: in the attributes that a record has, or might have."""
    document = copy.deepcopy(document)
    for origin in document["resourceLogs"]:
        for entry in (entry for scope in origin["scopeLogs"] for entry in scope["logRecords"]):
            pairs = entry["attributes"]
            for pair in pairs:
                if pair["key"] in NAMES and luck.random() < 0.06:
                    pair["value"] = luck.choice(JUNK)
            pairs.insert(0, {"key": luck.choice(NAMES), "value": luck.choice(JUNK[4:])})
            if luck.random() < 0.1:
                entry["timeUnixNano"] = entry["observedTimeUnixNano"] = luck.choice([0, 2**64 - 1])
    return document


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_junk_in_an_agents_logs_is_refused_or_stored_as_valid_events(admin, agent):
    token = Token(user=admin, name="t").issue()
    client, luck = Client(headers={"Authorization": f"Bearer {token}"}), random.Random(agent)
    documents = [as_document(path) for path in bodies(agent) if "logs" in path.name]
    replies = [
        client.post("/v1/logs", json.dumps(mangled(document, luck)), "application/json")
        for document in luck.choices(documents, k=100)
    ]
    assert {reply.status_code for reply in replies} == {200, 400}
    assert any("partialSuccess" in reply.json() for reply in replies)
    # They are built without being validated.
    assert {parse_event(one.sent).type for one in Event.objects.all()} >= {"open", "request"}
    assert [problem for s in Session.objects.all() for problem in discrepancies(s)] == []
