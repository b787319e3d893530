import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.support.database import assert_exact, writes_locked
from tests.support.otlp import call, post, traces
from ullage.wire import MAX_EXPORT_BYTES

PROTOBUF, JSON = ({"Content-Type": f"application/{kind}"} for kind in ("x-protobuf", "json"))
ZIPPED = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("compression", list(Compression))
def test_the_real_exporters_are_heard(server, api, monkeypatch, compression):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    options = {"headers": api.headers, "compression": compression}
    resource = Resource({"service.name": "shop", "host.name": "worker-1"})
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(
        SimpleSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces", **options))
    )
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("run", attributes={"gen_ai.conversation.id": "s"}):
        usage = {"gen_ai.usage.input_tokens": 700, "gen_ai.usage.output_tokens": 7}
        tracer.start_span("chat", attributes={"gen_ai.operation.name": "chat", **usage}).end()
        assert api.spent() == (1, 700)
    (session,) = api.get("/sessions")["items"]
    assert [session[key] for key in ("session", "source", "agent", "used")] == [
        "s",
        "worker-1",
        "shop",
        707,
    ]

    loggers = LoggerProvider(resource=resource)
    loggers.add_log_record_processor(
        SimpleLogRecordProcessor(OTLPLogExporter(f"{server.url}/v1/logs", **options))
    )
    counts = {"session.id": "c", "input_tokens": 1, "cache_read_tokens": 49, "output_tokens": 1}
    loggers.get_logger("test").emit(body="claude_code.api_request", attributes=counts)
    assert api.spent() == (2, 750)
    provider.shutdown()
    loggers.shutdown()
    assert_exact()


def test_a_chunked_and_zipped_body_is_read_whole(server, api):
    body = gzip.compress(json.dumps(traces(call(1, padding="x" * 5_000_000))).encode())
    reply = post(api, headers=JSON | ZIPPED, content=iter([body[:20], body[20:]]))
    assert reply.request.headers["Transfer-Encoding"] == "chunked"
    assert (reply.status_code, reply.json(), api.spent()) == (200, {}, (1, 100))


def test_a_bad_span_is_a_partial_success(api):
    reply = post(api, json=traces(call(1, tokens=-1), call(2), call(3, session__id="x" * 300)))
    partial = reply.json()["partialSuccess"]
    assert (reply.status_code, int(partial["rejectedSpans"]), api.spent()) == (200, 2, (1, 100))
    assert "gen_ai.usage.input_tokens is not a whole number" in partial["errorMessage"]


def test_each_refusal_has_its_status_and_cause_in_the_encoding_received(api, api_for, admin):
    for path in ("/v1/traces", "/v1/logs"):
        empty = post(api, path, PROTOBUF, content=b"")
        assert (empty.status_code, empty.content, empty.headers["Content-Type"]) == (
            200,
            b"",
            *PROTOBUF.values(),
        )
    for headers, body, status, cause in [
        ({}, b"\xff\xff\xff", 400, "not an OTLP export"),
        (ZIPPED, b"plain", 400, "not valid gzip"),
        (ZIPPED, gzip.compress(b"")[:-9], 400, "not valid gzip"),
        (ZIPPED, gzip.compress(bytes(MAX_EXPORT_BYTES + 1)), 413, "once decompressed"),
        ({"Content-Encoding": "br"}, b"", 415, "gzip or deflate"),
        ({"Content-Type": "text/plain"}, b"", 415, "Content-Type"),
        ({"Authorization": "Bearer wrong"}, b"", 401, "valid token"),
        (api_for(admin, "read").headers, b"", 403, "ingest scope"),
    ]:
        reply = post(api, headers=PROTOBUF | headers, content=body)
        assert reply.status_code == status
        assert cause in Status.FromString(reply.content).message
    for body in (
        b"[]",
        rb'{"resourceSpans": "\ud800"}',
        b"{",
        b'{"resourceSpans": 3}',
        json.dumps(traces(call(1, trace="zz"))).encode(),
    ):
        reply = post(api, headers=JSON, content=body)
        assert (reply.status_code, reply.json()["code"]) == (400, 3)


def test_a_busy_database_asks_for_a_retry(server, api):
    with writes_locked():
        reply = post(api, json=traces(call(1)))
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    assert (post(api, json=traces(call(1))).status_code, api.spent()) == (200, (1, 100))


def test_counts_that_are_too_large_only_together_are_refused_before_they_are_stored(api):
    cached = {"gen_ai__usage__cache_read__input_tokens": 10**9}
    reply = post(api, json=traces(call(1, tokens=10**9 - 1, **cached), call(2)))

    assert "input: Input should be less than" in reply.json()["partialSuccess"]["errorMessage"]
    assert api.spent() == (1, 100)
