"""Decoding an export request into flat records that hold only the attributes that we read."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from ullage.json_fields import Json, mapping
from ullage.sources.otlp.attributes import KEPT, NAMES, SCOPE, SHARED_SESSION

Export = TypeVar("Export", bound=Message)

_IDS = ("traceId", "spanId", "parentSpanId")
_UNREAD = ("events", "links", "status")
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


def decode(request: Export, body: bytes, *, as_json: bool) -> Export:
    try:
        if not as_json:
            request.ParseFromString(body)
        elif body:
            document = json.loads(body, object_hook=_for_protobuf)
            if not isinstance(document, dict):
                raise TypeError("it is not a JSON object")
            json_format.ParseDict(document, request, ignore_unknown_fields=True)
    # Protobuf's JSON parser lets out all kinds, down to `SystemError`.
    except Exception as error:
        raise Undecodable(
            f"the body is not an OTLP export request: {ascii(str(error))[1:-1][:200]}"
        ) from None
    return request


def _for_protobuf(node: Json) -> Json:
    """OTLP writes ids in hex, which protobuf would silently read as base64."""
    for name in _IDS:
        if isinstance(node.get(name), str):
            node[name] = base64.b64encode(bytes.fromhex(node[name])).decode()
    # Dropping prompts first spares the slow parser most of the text.
    if isinstance(node.get("attributes"), list):
        node["attributes"] = [a for a in node["attributes"] if _is_read(mapping(a))]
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
            shared[SCOPE] = scope.scope.name
            for span in scope.spans:
                ids = (span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex())
                ended = span.end_time_unix_nano or span.start_time_unix_nano
                yield Record(span.name, shared | _kept(span.attributes), ended, *ids)


def logs(request: ExportLogsServiceRequest) -> Iterator[Record]:
    for origin in request.resource_logs:
        shared = _of_resource(origin.resource.attributes)
        for scope in origin.scope_logs:
            shared[SCOPE] = scope.scope.name
            for entry in scope.log_records:
                name = entry.body.string_value[:100] or entry.event_name
                when = entry.time_unix_nano or entry.observed_time_unix_nano
                given = shared | _kept(entry.attributes)
                given.setdefault("event.name", entry.event_name)
                if given["event.name"] == "codex.tool_result":
                    given["agent_id"] = _agent_started(entry.attributes)
                yield Record(name, given, when, entry.trace_id.hex(), parent=entry.span_id.hex())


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
            found[key] = getattr(pair.value, kind)
    return found
