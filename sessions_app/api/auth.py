from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import SessionAuth

from sessions_app.ingest.auth import TokenAuth as ScopedToken
from sessions_app.models import Scope, Token
from sessions_app.models.viewer import Viewer


class TokenAuth(ScopedToken):
    def __init__(self, *scopes: Scope, staff: bool = False) -> None:
        super().__init__(*scopes)
        self._staff = staff

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if found := super().authenticate(request, token):
            _require_staff(found.user, self._staff)
        return found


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
    if required and not Viewer.of(user).may_administer:
        raise HttpError(403, "only staff may see this")


READ = [TokenAuth(Scope.READ), SignedIn()]
ANY_TOKEN = TokenAuth(Scope.INGEST, Scope.READ)
# An agent holds an ingest token, and must not be able to lift its own budget.
MANAGE = TokenAuth(Scope.ADMIN)
STAFF_TOKEN = TokenAuth(Scope.ADMIN, staff=True)
ADMIN = [STAFF_TOKEN, SignedIn(staff=True)]


def user_of(request: HttpRequest) -> User:
    caller: Token | User = request.auth  # type: ignore[attr-defined]
    return caller.user if isinstance(caller, Token) else caller


def viewer_of(request: HttpRequest) -> Viewer:
    return Viewer.of(user_of(request))
