import json
from itertools import permutations

from django.contrib.auth.models import User
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from sessions_app.writing.telemetry import store_export
from tests.support import DATA
from tests.support.ledger import Ledger, working
from ullage.sources.otlp import records
from ullage.sources.otlp.export import Export

AGENTS = DATA / "otlp" / "agents"
TRACE = "ab" * 16
NANOS = 1_767_225_600 * 10**9


def attributes(values):
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def span(number, parent=0, trace=TRACE, **values):
    """Double underscores in a name stand for dots."""
    named = {name.replace("__", "."): value for name, value in values.items()}
    ids = {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" * bool(parent),
    }
    return {
        **ids,
        "name": "step",
        "endTimeUnixNano": str(NANOS + number * 10**9),
        "attributes": attributes(named),
    }


def call(number, parent=0, tokens=100, kind="chat", **values):
    usage = {"gen_ai__usage__input_tokens": tokens, "gen_ai__usage__output_tokens": 5}
    return span(number, parent, gen_ai__operation__name=kind, **usage, **values)


def traces(*spans, resource=None):
    origin = {"attributes": attributes(resource or {})}
    return {"resourceSpans": [{"resource": origin, "scopeSpans": [{"spans": spans}]}]}


def logs(*records, nanos=NANOS):
    entries = [
        {"timeUnixNano": nanos + n, "body": {"stringValue": body}, "attributes": attributes(values)}
        for n, (body, values) in enumerate(records)
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": entries}]}]}


def event(name, seconds=0, during=None, **values):
    """A log record. Double underscores in a name stand for dots."""
    named = {"event.name": name} | {key.replace("__", "."): value for key, value in values.items()}
    ids = {"traceId": TRACE, "spanId": f"{during:016x}"} if during else {}
    at = NANOS + round(seconds * 1000) * 10**6
    return {"timeUnixNano": str(at), "attributes": attributes(named), **ids}


def events(*entries, service="shop", **resource):
    origin = {"attributes": attributes({"service.name": service, **resource})}
    return {"resourceLogs": [{"resource": origin, "scopeLogs": [{"logRecords": entries}]}]}


def truth(agent):
    return json.loads((AGENTS / agent / "truth.json").read_text())


def bodies(agent):
    """What the real agent sent, in order."""
    return [AGENTS / agent / body["file"] for body in truth(agent)["bodies"]]


def as_document(path):
    if path.suffix == ".json":
        return json.loads(path.read_text())
    document = MessageToDict(ExportLogsServiceRequest.FromString(path.read_bytes()))
    for origin in document["resourceLogs"]:
        for entry in (entry for scope in origin["scopeLogs"] for entry in scope["logRecords"]):
            for name in ("traceId", "spanId"):
                entry.pop(name, None)  # They came out in base64.
    return document


def read(body):
    """A JSON document, a file of an agent's, or the bytes of a trace."""
    if isinstance(body, dict):
        raw, as_json, are_spans = json.dumps(body).encode(), True, "resourceSpans" in body
    elif isinstance(body, bytes):
        raw, as_json, are_spans = body, False, True
    else:
        raw, as_json, are_spans = body.read_bytes(), body.suffix == ".json", "traces" in body.name
    kind, flatten = (
        (ExportTraceServiceRequest, records.spans)
        if are_spans
        else (ExportLogsServiceRequest, records.logs)
    )
    return Export().read(flatten(records.decode(kind(), raw, as_json=as_json)), are_spans=are_spans)


def export(ledger, *some):
    for parsed in map(read, some):
        with working() as work:
            assert store_export(parsed, ledger.sender, work.now, work) == parsed.ignored == []
    return ledger


def owned(ledger):
    ledger.total()
    return {s.name: (s.totals.own.requests, s.totals.own.input) for s in ledger.sessions.all()}


def in_every_order(*some):
    """A ledger for each order in which the bodies can arrive, with the first one retried."""
    for order in permutations(some):
        user = User.objects.create_user(f"user{User.objects.count()}")
        yield export(Ledger(user), *order, order[0])


def post(api, path="/v1/traces", headers=None, **body):
    return api.http.post(api.url + path, headers=headers, **body)
