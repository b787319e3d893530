"""Decoding an export request into flat records that hold only the attributes that we read."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from ullage.json_fields import Json, mapping
from ullage.json_size import TooLarge, chunks_of, shortened
from ullage.sources.otlp.attributes import KEPT, NAMES, SCOPE, SHARED_SESSION
from ullage.sources.otlp.outline import Budget, Outline
from ullage.wire import MAX_EXPORT_VALUES

Export = TypeVar("Export", bound=Message)
Parsed = TypeVar("Parsed", Resource, InstrumentationScope, Span, LogRecord)

_IDS = ("traceId", "spanId", "parentSpanId")
_UNREAD = ("events", "links", "status", "entityRefs", "entity_refs")
_COLLECTIONS = ("arrayValue", "kvlistValue", "array_value", "kvlist_value")
# Protobuf's parser takes either spelling.
_RESOURCES = ("resourceSpans", "resourceLogs", "resource_spans", "resource_logs")
_SCOPES = ("scopeSpans", "scopeLogs", "scope_spans", "scope_logs")
_RECORDS = ("spans", "logRecords", "log_records")
_TEXT_LENGTH = 1024
"""Longer than any name. A resource's texts are read again for each of its records."""
_AGENT_ID = re.compile(r'"agent_id"\s*:\s*"([\w-]{1,64})"', re.ASCII)


class Undecodable(ValueError):
    pass


class Record(NamedTuple):
    """A span or a log event. Its resource's attributes are among its own.

    A log event has no `span`, and its `parent` is the span during which it was written.
    """

    name: str
    attributes: Json
    nanoseconds: int
    trace: str = ""
    span: str = ""
    parent: str = ""

    @property
    def at(self) -> str | None:
        seconds = self.nanoseconds / 1e9
        return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None


def read(body: bytes, *, as_json: bool, are_spans: bool) -> Iterator[Record]:
    """Raises `Undecodable` or `TooLarge`, perhaps after some records."""
    if not as_json:
        with _decoding():
            yield from _of_protobuf(Outline(body), are_spans)
    elif are_spans:
        yield from spans(decode(ExportTraceServiceRequest(), body, as_json=True))
    else:
        yield from logs(decode(ExportLogsServiceRequest(), body, as_json=True))


def decode(request: Export, body: bytes, *, as_json: bool) -> Export:
    """Protobuf is parsed whole, so a sender's goes to `read`."""
    with _decoding():
        if not as_json:
            request.ParseFromString(body)
        elif body:
            json_format.ParseDict(_document(body), request, ignore_unknown_fields=True)
    return request


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except TooLarge:
        raise
    # Protobuf's JSON parser lets out all kinds, down to `SystemError`.
    except Exception as error:
        raise Undecodable(
            f"the body is not an OTLP export request: {ascii(str(error))[1:-1][:200]}"
        ) from None


def _of_protobuf(outline: Outline, are_spans: bool) -> Iterator[Record]:
    def parse(kind: type[Parsed], data: bytes | memoryview) -> Parsed:
        parsed = outline.parse(kind, data)
        outline.budget.count_values(len(parsed.attributes))
        return parsed

    for resource, groups in outline.resources:
        shared = _of_resource(parse(Resource, resource).attributes)
        for scope, members in groups:
            shared[SCOPE] = parse(InstrumentationScope, scope).name[:_TEXT_LENGTH]
            for data in members:
                if are_spans:
                    yield _of_span(parse(Span, data), shared)
                else:
                    yield _of_log(parse(LogRecord, data), shared)


def _document(body: bytes) -> Json:
    text = shortened(chunks_of(body), max_values=MAX_EXPORT_VALUES, max_bytes=len(body))
    document, budget = json.loads(text.decode("utf-8-sig"), object_hook=_for_protobuf), Budget()
    if not isinstance(document, dict):
        raise TypeError("it is not a JSON object")
    for origin in _members(document, _RESOURCES, budget):
        for scope in _members(origin, _SCOPES, budget):
            budget.count_records(len(_members(scope, _RECORDS, budget)))
    return document


def _members(node: object, names: tuple[str, ...], budget: Budget) -> list[object]:
    lists = (mapping(node).get(name) for name in names)
    if not (members := [one for some in lists if isinstance(some, list) for one in some]):
        budget.count_empty()
    return members


def _for_protobuf(node: Json) -> Json:
    """OTLP writes ids in hex, which protobuf would silently read as base64."""
    if not node:
        return node
    for name in _IDS:
        if isinstance(node.get(name), str):
            node[name] = base64.b64encode(bytes.fromhex(node[name])).decode()
    # Dropping prompts first spares the slow parser most of the text.
    if isinstance(node.get("attributes"), list):
        node["attributes"] = [a for a in node["attributes"] if _is_read(mapping(a))]
    for name in _COLLECTIONS:
        if name in node:
            node[name] = {}
    for name in _UNREAD:
        node.pop(name, None)
    return node


def _is_read(pair: Json) -> bool:
    if pair.get("key") != "output":
        return pair.get("key") in KEPT
    # Of a tool's output, only the id of an agent that it started is read.
    found = _AGENT_ID.search(str(mapping(pair.get("value")).get("stringValue")))
    pair["value"] = {"stringValue": found and found[0]}
    return bool(found)


def spans(request: ExportTraceServiceRequest) -> Iterator[Record]:
    for origin in request.resource_spans:
        shared = _of_resource(origin.resource.attributes)
        for scope in origin.scope_spans:
            shared[SCOPE] = scope.scope.name[:_TEXT_LENGTH]
            yield from (_of_span(span, shared) for span in scope.spans)


def logs(request: ExportLogsServiceRequest) -> Iterator[Record]:
    for origin in request.resource_logs:
        shared = _of_resource(origin.resource.attributes)
        for scope in origin.scope_logs:
            shared[SCOPE] = scope.scope.name[:_TEXT_LENGTH]
            yield from (_of_log(entry, shared) for entry in scope.log_records)


def _of_span(span: Span, shared: Json) -> Record:
    ids = (span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex())
    ended = span.end_time_unix_nano or span.start_time_unix_nano
    return Record(span.name, shared | _kept(span.attributes), ended, *ids)


def _of_log(entry: LogRecord, shared: Json) -> Record:
    name = entry.body.string_value[:100] or entry.event_name
    when = entry.time_unix_nano or entry.observed_time_unix_nano
    given = shared | _kept(entry.attributes)
    given.setdefault("event.name", entry.event_name)
    if given["event.name"] == "codex.tool_result":
        given["agent_id"] = _agent_started(entry.attributes)
    return Record(name, given, when, entry.trace_id.hex(), parent=entry.span_id.hex())


def _agent_started(pairs: Iterable[KeyValue]) -> str | None:
    output = next((pair.value.string_value for pair in pairs if pair.key == "output"), "")
    return found[1] if (found := _AGENT_ID.search(output)) else None


def _of_resource(pairs: Iterable[KeyValue]) -> Json:
    found = _kept(pairs)
    sessions = [found.pop(key) for key in NAMES["session"] if key in found]
    return {**found, SHARED_SESSION: sessions[0]} if sessions else found


def _kept(pairs: Iterable[KeyValue]) -> Json:
    found: dict[str, Any] = {}
    for pair in pairs:
        if (key := pair.key) in KEPT and (kind := pair.value.WhichOneof("value")):
            value = getattr(pair.value, kind)
            if isinstance(value, str | bytes):
                value = value[:_TEXT_LENGTH]
            elif isinstance(value, Message):
                value = type(value)()  # No member is read, and it would keep its record in memory.
            found[key] = value
    return found
