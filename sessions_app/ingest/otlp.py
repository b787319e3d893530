"""The OTLP/HTTP endpoints. A failure that is worth retrying must be a 503: exporters drop a 500."""

import gzip
import zlib
from collections.abc import Callable
from functools import partial, wraps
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
from sessions_app.db.thread import DatabaseThread
from sessions_app.ingest import auth
from sessions_app.writing.submissions import Revoked, Sender
from sessions_app.writing.telemetry import store_export
from sessions_app.writing.writer import PATIENCE_SECONDS, STALLED, writer
from ullage.sources.otlp import records
from ullage.sources.otlp.export import Export
from ullage.wire import MAX_EXPORT_BYTES, MAX_EXPORT_RECORDS

JSON, PROTOBUF = "application/json", "application/x-protobuf"

_CODES = {
    401: code_pb2.UNAUTHENTICATED,
    403: code_pb2.PERMISSION_DENIED,
    413: code_pb2.RESOURCE_EXHAUSTED,
    503: code_pb2.UNAVAILABLE,
}
# A request's own thread would open a database connection for this one query.
_tokens = DatabaseThread("otlp")


def _endpoint(answer: Callable[[Sender, bytes, bool], Message]) -> Callable[..., HttpResponse]:
    @login_not_required
    @csrf_exempt
    @require_POST
    @wraps(answer)
    def view(request: HttpRequest) -> HttpResponse:
        as_json, status = request.content_type == JSON, 200
        try:
            token = _tokens.wait_for(lambda: auth.require(auth.INGEST, request))
            if not (as_json or request.content_type == PROTOBUF):
                raise HttpError(415, f"Content-Type must be {PROTOBUF} or {JSON}")
            reply = answer(Sender(token), _body(request), as_json)
        except (HttpError, records.Undecodable, Revoked, Unavailable) as error:
            status = _status_of(error)
            reply = Status(code=_CODES.get(status, code_pb2.INVALID_ARGUMENT), message=str(error))
        body = json_format.MessageToJson(reply) if as_json else reply.SerializeToString()
        headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
        return HttpResponse(body, JSON if as_json else PROTOBUF, status, headers=headers)

    return view


@_endpoint
def traces(sender: Sender, body: bytes, as_json: bool) -> Message:
    request = records.decode(trace_service_pb2.ExportTraceServiceRequest(), body, as_json=as_json)
    _check_count(sum(len(s.spans) for origin in request.resource_spans for s in origin.scope_spans))
    export = Export().read(records.spans(request), are_spans=True)
    rejections = _store(export, sender, "rejected_spans")
    return trace_service_pb2.ExportTraceServiceResponse(partial_success=rejections)


@_endpoint
def logs(sender: Sender, body: bytes, as_json: bool) -> Message:
    request = records.decode(logs_service_pb2.ExportLogsServiceRequest(), body, as_json=as_json)
    _check_count(sum(len(s.log_records) for one in request.resource_logs for s in one.scope_logs))
    export = Export().read(records.logs(request), are_spans=False)
    rejections = _store(export, sender, "rejected_log_records")
    return logs_service_pb2.ExportLogsServiceResponse(partial_success=rejections)


@_endpoint
def metrics(sender: Sender, body: bytes, as_json: bool) -> Message:
    """Keeps nothing. Agents send all three signals here, and print any other answer to the user."""
    return metrics_service_pb2.ExportMetricsServiceResponse()


def _body(request: HttpRequest) -> bytes:
    """Never more than one byte past the limit is read, or inflated."""
    body, enough = request.read(MAX_EXPORT_BYTES + 1), MAX_EXPORT_BYTES + 1
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "deflate", "identity"):
        raise HttpError(415, "Content-Encoding must be gzip or deflate")
    try:
        if len(body) < enough and encoding == "gzip":
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(enough)
        elif len(body) < enough and encoding == "deflate":
            body = (stream := zlib.decompressobj()).decompress(body, enough)
            if not stream.eof and len(body) < enough:
                raise EOFError("it ends too soon")
    except (OSError, EOFError, zlib.error) as error:
        raise HttpError(400, f"the body is not valid {encoding}: {error}") from None
    if len(body) >= enough:
        raise HttpError(413, f"the body is over {MAX_EXPORT_BYTES:,} bytes, once decompressed")
    return body


def _check_count(count: int) -> None:
    if count > MAX_EXPORT_RECORDS:
        raise HttpError(413, f"it holds {count:,} records, and the limit is {MAX_EXPORT_RECORDS:,}")


def _store(export: Export, sender: Sender, count_field: str) -> Any:
    """The fields of the reply's partial success, or None if nothing was rejected or ignored."""
    rejected = export.rejected
    if export.size:
        try:
            job = partial(store_export, export, sender, timezone.now())
            rejected = writer.submit_work(job, sender, export.size).result(PATIENCE_SECONDS)
        except TimeoutError:
            raise Unavailable(STALLED) from None
    causes = "; ".join(list(dict.fromkeys([*rejected, *export.ignored]))[:5])
    return {count_field: len(rejected), "error_message": causes} if causes else None


def _status_of(error: Exception) -> int:
    if isinstance(error, HttpError):
        return error.status_code
    return {records.Undecodable: 400, Revoked: 401}.get(type(error), 503)
