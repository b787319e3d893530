"""The OTLP/HTTP endpoints. A failure that is worth retrying must be a 503: exporters drop a 500."""

import gzip
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from io import BytesIO
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc import code_pb2
from google.rpc.status_pb2 import Status
from ninja.errors import HttpError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from sessions_app.db.errors import Unavailable
from sessions_app.ingest import auth
from sessions_app.ingest.rejections import report_rejected
from sessions_app.writing import export_steps
from sessions_app.writing.submissions import Revoked, Sender
from ullage.json_size import TooLarge
from ullage.sources.otlp import records
from ullage.sources.otlp.export import Export
from ullage.wire import MAX_EXPORT_BYTES

JSON, PROTOBUF = "application/json", "application/x-protobuf"

_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    413: code_pb2.RESOURCE_EXHAUSTED,
    503: code_pb2.UNAVAILABLE,
}
_LARGE_BYTES = 1024 * 1024
_reading_large = threading.Lock()
"""One at a time, or their memory would add up, and so would their turns at the interpreter."""


def refusal(status: int, cause: str, *, as_json: bool) -> HttpResponse:
    reply = Status(code=_CODES.get(status, code_pb2.INVALID_ARGUMENT), message=cause)
    return _response(reply, status, as_json)


def _response(reply: Message, status: int, as_json: bool) -> HttpResponse:
    body = json_format.MessageToJson(reply) if as_json else reply.SerializeToString()
    headers = auth.HEADERS.get(status)
    return HttpResponse(body, JSON if as_json else PROTOBUF, status, headers=headers)


def _endpoint(answer: Callable[[Sender, HttpRequest], Message]) -> Callable[..., HttpResponse]:
    @login_not_required
    @csrf_exempt
    @require_POST
    @wraps(answer)
    def view(request: HttpRequest) -> HttpResponse:
        as_json, token = request.content_type == JSON, None
        try:
            token = auth.require(auth.INGEST_APART, request)
            if not (as_json or request.content_type == PROTOBUF):
                raise HttpError(415, f"Content-Type must be {PROTOBUF} or {JSON}")
            return _response(answer(Sender(token), request), 200, as_json)
        except TooLarge as error:
            status, cause = 413, f"the export {error}"
        except (HttpError, records.Undecodable, Revoked, Unavailable) as error:
            status, cause = _status_of(error), str(error)
        if token and status not in (401, 503):
            report_rejected(Sender(token), cause)
        return refusal(status, cause, as_json=as_json)

    return view


@_endpoint
def traces(sender: Sender, request: HttpRequest) -> Message:
    rejections = _store(_read(request, are_spans=True), sender, "rejected_spans")
    return trace_service_pb2.ExportTraceServiceResponse(partial_success=rejections)


@_endpoint
def logs(sender: Sender, request: HttpRequest) -> Message:
    rejections = _store(_read(request, are_spans=False), sender, "rejected_log_records")
    return logs_service_pb2.ExportLogsServiceResponse(partial_success=rejections)


@_endpoint
def metrics(sender: Sender, request: HttpRequest) -> Message:
    """Keeps nothing. Agents send all three signals here, and print any other answer to the user."""
    with _body(request):
        return metrics_service_pb2.ExportMetricsServiceResponse()


def _read(request: HttpRequest, *, are_spans: bool) -> Export:
    with _body(request) as body:
        found = records.read(body, as_json=request.content_type == JSON, are_spans=are_spans)
        return Export().read(found, are_spans=are_spans)


@contextmanager
def _body(request: HttpRequest) -> Iterator[bytes]:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "deflate", "identity"):
        raise HttpError(415, "Content-Encoding must be gzip or deflate")
    sent = request.read(_LARGE_BYTES + 1)
    if (body := _inflated(sent, encoding, _LARGE_BYTES)) is not None:
        yield body
        return
    with _reading_large:
        sent += request.read(MAX_EXPORT_BYTES + 1 - len(sent))
        if (body := _inflated(sent, encoding, MAX_EXPORT_BYTES)) is None:
            raise HttpError(413, f"the body is over {MAX_EXPORT_BYTES:,} bytes, once decompressed")
        yield body


def _inflated(body: bytes, encoding: str, limit: int) -> bytes | None:
    """None if it is over the limit, past which only one byte is inflated."""
    try:
        if len(body) <= limit and encoding == "gzip":
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(limit + 1)
        elif len(body) <= limit and encoding == "deflate":
            body = (stream := zlib.decompressobj()).decompress(body, limit + 1)
            if not stream.eof and len(body) <= limit:
                raise EOFError("it ends too soon")
    except (OSError, EOFError, zlib.error) as error:
        raise HttpError(400, f"the body is not valid {encoding}: {error}") from None
    return body if len(body) <= limit else None


def _store(export: Export, sender: Sender, count_field: str) -> Any:
    """The fields of the reply's partial success, or None if nothing was rejected or ignored."""
    report_rejected(sender, *export.rejected)
    export_steps.store(export, sender, timezone.now())
    causes = "; ".join(list(dict.fromkeys([*export.rejected, *export.ignored]))[:5])
    return {count_field: len(export.rejected), "error_message": causes} if causes else None


def _status_of(error: Exception) -> int:
    if isinstance(error, HttpError):
        return error.status_code
    return {records.Undecodable: 400, Revoked: 401}.get(type(error), 503)
