"""Bearer tokens over HTTP."""

from functools import partial

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from sessions_app.db.errors import Unavailable
from sessions_app.db.thread import DatabaseThread
from sessions_app.ingest.bearer import bearer_secret
from sessions_app.ingest.refusals import report_refused
from sessions_app.models import Scope, Token
from sessions_app.writing.writer import PATIENCE_SECONDS, STALLED

NO_TOKEN = "send a valid token as `Authorization: Bearer TOKEN`"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
"""Of a refusal, by its status."""


# The OpenAPI document names its security scheme after this class.
class TokenAuth(HttpBearer):
    def __init__(self, *scopes: Scope, on: DatabaseThread | None = None) -> None:
        super().__init__()
        self._scopes, self._thread = scopes, on

    def __call__(self, request: HttpRequest) -> Token | None:
        secret = bearer_secret(request.headers.get(self.header, ""))
        if not (secret and self._thread):
            return self.authenticate(request, secret) if secret else None
        try:
            check = partial(self.authenticate, request, secret)
            return self._thread.wait_for(check, PATIENCE_SECONDS)
        except TimeoutError:
            raise Unavailable(STALLED) from None

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        for scope in self._scopes:
            if found := Token.objects.allowing(scope).find(token):
                return found
        if Scope.INGEST in self._scopes:
            report_refused(token)
        if Token.objects.usable().find(token):
            raise HttpError(403, f"the token needs the {self._scopes[0]} scope")
        return None


INGEST = TokenAuth(Scope.INGEST)
INGEST_APART = TokenAuth(Scope.INGEST, on=DatabaseThread("posts"))
"""For a route with no other query. It then needs no connection, and never waits behind pages."""


def require(check: TokenAuth, request: HttpRequest) -> Token:
    """For a view outside the API."""
    token: Token | None = check(request)
    if token is None:
        raise HttpError(401, NO_TOKEN)
    return token


def token_of(request: HttpRequest) -> Token:
    token: Token = request.auth  # type: ignore[attr-defined]
    return token
