"""Whether a request's body is worth receiving, judged before any of it is stored."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.errors import HttpError

from sessions_app.db.errors import Unavailable
from sessions_app.db.thread import DatabaseThread
from sessions_app.ingest import auth, otlp
from sessions_app.ingest.rejections import report_rejected
from sessions_app.models import Scope, Token
from sessions_app.writing.submissions import Sender
from ullage import wire

_EXPORTS = ("/v1/traces", "/v1/logs", "/v1/metrics")
_ANY_TOKEN = auth.TokenAuth(Scope.INGEST, Scope.READ)
_tokens = DatabaseThread("admission")


class Admission:
    """A refusal has the form that the route's own would have."""

    def __init__(self, path: str, authorization: str, content_type: str) -> None:
        # The path may begin with a proxy's prefix.
        self._is_api = "/api/v1/" in path
        self._is_export = not self._is_api and path.endswith(_EXPORTS)
        self._sends = self._is_export or path.endswith("/api/v1/events")
        self._authorization = authorization
        self._token: Token | None = None
        self._as_json = content_type.partition(";")[0].strip().lower() == otlp.JSON

    async def refusal(self, declared_size: int) -> HttpResponse | None:
        if self._is_api or self._is_export:
            try:
                self._token = await _tokens.call(self._check_token)
            except HttpError as error:
                return self._response(error.status_code, str(error))
            except Unavailable as error:
                return self._response(503, str(error))
        return self.refusal_of_size(declared_size)

    def refusal_of_size(self, size: int) -> HttpResponse | None:
        limit = wire.MAX_EXPORT_BYTES if self._is_export else wire.MAX_FRAME_BYTES
        if size <= limit:
            return None
        what = "frame" if self._sends and self._is_api else "body"
        cause = f"the {what} is too large: the limit is {limit:,} bytes"
        if self._sends and self._token:
            report_rejected(Sender(self._token), cause)
        return self._response(413, cause)

    def _check_token(self) -> Token:
        request = HttpRequest()
        request.META["HTTP_AUTHORIZATION"] = self._authorization
        return auth.require(auth.INGEST if self._sends else _ANY_TOKEN, request)

    def _response(self, status: int, cause: str) -> HttpResponse:
        if self._is_export:
            return otlp.refusal(status, cause, as_json=self._as_json)
        if self._is_api:
            return JsonResponse({"error": cause}, status=status, headers=auth.HEADERS.get(status))
        return HttpResponse(cause, "text/plain", status)
