from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer, SessionAuth

from sessions_app.models import Scope, Token

NO_TOKEN = "send a valid token as `Authorization: Bearer TOKEN`"


class TokenAuth(HttpBearer):
    def __init__(self, *scopes: Scope, staff: bool = False) -> None:
        super().__init__()
        self._scopes = scopes
        self._staff = staff

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        for scope in self._scopes:
            if found := Token.objects.allowing(scope).find(token):
                _require_staff(found.user, self._staff)
                return found
        if Token.objects.usable().find(token):
            raise HttpError(403, f"the token needs the {self._scopes[0]} scope")
        return None


class SignedIn(SessionAuth):
    """Lets a signed-in browser read what the pages show it."""

    def __init__(self, *, staff: bool = False) -> None:
        super().__init__()
        self._staff = staff

    def authenticate(self, request: HttpRequest, key: str | None) -> User | None:
        user = request.user
        if not isinstance(user, User):
            return None
        _require_staff(user, self._staff)
        return user


def _require_staff(user: User, required: bool) -> None:
    if required and not user.is_staff:
        raise HttpError(403, "only staff may see this")


INGEST = TokenAuth(Scope.INGEST)
READ = [TokenAuth(Scope.READ), SignedIn()]
ANY_TOKEN = TokenAuth(Scope.INGEST, Scope.READ)
# An agent holds an ingest token, and must not be able to lift its own budget.
MANAGE = TokenAuth(Scope.ADMIN)
STAFF_TOKEN = TokenAuth(Scope.ADMIN, staff=True)
ADMIN = [STAFF_TOKEN, SignedIn(staff=True)]


def require(check: TokenAuth, request: HttpRequest) -> Token:
    """For a view outside the API."""
    token: Token | None = check(request)
    if token is None:
        raise HttpError(401, NO_TOKEN)
    return token


def token_of(request: HttpRequest) -> Token:
    token: Token = request.auth  # type: ignore[attr-defined]
    return token


def user_of(request: HttpRequest) -> User:
    caller: Token | User = request.auth  # type: ignore[attr-defined]
    return caller.user if isinstance(caller, Token) else caller
