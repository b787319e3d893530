"""Small bodies that would fill the memory, and large ones that must still be read."""

import gzip
import json
import random
from contextlib import suppress

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests.support import DATA
from tests.support.otlp import call, post, traces
from ullage.json_size import TooLarge
from ullage.sources.otlp import outline, records
from ullage.wire import MAX_EXPORT_RECORDS

RECORDED = sorted((DATA / "otlp").rglob("*.pb"))
MANY = 1_500_000


def field(number, content=b""):
    """Protobuf writes the length, and the tag is replaced."""
    encoded = Span(trace_id=content).SerializeToString()[1:] or b"\0"
    return bytes([number << 3 | 2]) + encoded


def in_scope(content):
    return field(1, field(2, content))


def read(body, *, as_json=False, are_spans=True):
    return list(records.read(body, as_json=as_json, are_spans=are_spans))


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("traces", lambda: in_scope(field(2) * MANY), "20,000 records"),
        ("logs", lambda: in_scope(field(2) * MANY), "20,000 records"),
        ("traces", lambda: field(1) * MANY, "empty"),
        ("logs", lambda: field(1, field(2) * MANY), "empty"),
        ("traces", lambda: in_scope(field(2, field(9) * MANY)), "empty"),
        ("traces", lambda: in_scope(field(2, field(11) * MANY)), "empty"),
        ("logs", lambda: in_scope(field(2, field(6) * MANY)), "empty"),
        ("logs", lambda: field(1, field(1, field(1) * MANY) + field(2, field(2))), "empty"),
        ("traces", lambda: in_scope(field(2, field(9) * 500) * 10_000), "values"),
    ],
)
def test_a_small_body_of_many_parts_is_refused(api, monkeypatch, path, body, cause):
    monkeypatch.setattr(outline, "MAX_EXPORT_EMPTIES", 1_000)
    monkeypatch.setattr(outline, "MAX_EXPORT_VALUES", 100_000)
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
    reply = post(api, f"/v1/{path}", headers, content=gzip.compress(body(), 1))
    assert reply.status_code == 413
    assert cause in Status.FromString(reply.content).message


@pytest.mark.parametrize(
    ("around", "count", "cause"),
    [
        ('{"resourceSpans": [{"scopeSpans": [{"spans": [%s{}]}]}]}', 20_000, "20,000 records"),
        ('{"resource_logs": [{"scope_logs": [{"log_records": [%s{}]}]}]}', 20_000, "records"),
        ('{"resourceLogs": [%s{}]}', 1_000, "empty"),
        ('{"resourceSpans": [{"scopeSpans": [%s{}]}]}', 1_000, "empty"),
        ('{"resourceSpans": [{"resource": {"attributes": [%s{}]}}]}', MANY, "JSON values"),
        ('{"unknown": [%s{}]}', MANY, "JSON values"),
    ],
)
def test_the_same_in_json(monkeypatch, around, count, cause):
    monkeypatch.setattr(outline, "MAX_EXPORT_EMPTIES", 1_000)
    monkeypatch.setattr(records.json_format, "ParseDict", None)  # It must not get so far.
    with pytest.raises(TooLarge, match=cause):
        read((around % ("{}," * count)).encode(), as_json=True, are_spans="Spans" in around)


def test_as_many_records_as_allowed_are_read_each_under_its_own_resource():
    assert len(read(in_scope(field(2)) * MAX_EXPORT_RECORDS)) == MAX_EXPORT_RECORDS
    with pytest.raises(TooLarge):
        read(in_scope(field(2)) * (MAX_EXPORT_RECORDS + 1))


def test_a_prompt_that_looks_like_json_is_not_taken_for_values(api):
    reply = post(api, json=traces(call(1, prompt='\\"{[,' * 900_000)))
    assert (reply.status_code, api.spent()) == (200, (1, 100))


def test_a_huge_list_or_text_in_an_attribute_is_not_kept():
    listed = field(1, b"model") + field(2, field(5, field(1) * MANY))
    text = field(1, b"role") + field(2, field(1, b"x" * MANY))
    (record,) = read(in_scope(field(2, field(9, listed) + field(9, text))))
    assert (len(record.attributes["model"].values), len(record.attributes["role"])) == (0, 1024)
    document = traces({"attributes": [{"key": "model", "value": {"arrayValue": {"values": [7]}}}]})
    assert read(json.dumps(document).encode(), as_json=True)[0].attributes["model"].values == []


@pytest.mark.parametrize("whole_bytes", [0, outline.PARSED_WHOLE_BYTES])
def test_real_exports_read_the_same_in_parts_as_whole(monkeypatch, whole_bytes):
    monkeypatch.setattr(outline, "PARSED_WHOLE_BYTES", whole_bytes)
    luck, found = random.Random(1), 0
    for path in (path for path in RECORDED if "metrics" not in path.name):
        body, are_spans = path.read_bytes(), "logs" not in path.name
        whole = (
            records.spans(ExportTraceServiceRequest.FromString(body))
            if are_spans
            else records.logs(ExportLogsServiceRequest.FromString(body))
        )
        parts = read(body, are_spans=are_spans)
        assert parts == list(whole)
        found += len(parts)
        for _ in range(3):
            mangled = bytearray(body)
            mangled[luck.randrange(min(len(body), 300))] = luck.randrange(256)
            with suppress(records.Undecodable):
                read(bytes(mangled), are_spans=are_spans)
        with pytest.raises(records.Undecodable):
            read(body[:-1], are_spans=are_spans)
    assert found > 50
