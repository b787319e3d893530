"""The first admin, sign-in links, and the token for senders on this machine."""

import shlex
import time
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from sesame.utils import get_query_string

from sessions_app.db.locks import lock_writes
from sessions_app.models import Scope, Token
from ullage.client.home import Address, local_server, publish_local_server

DEFAULT_URL = "http://127.0.0.1:8000"
LOCAL_TOKEN_NAME = "this machine"
RESET_SECONDS = 60 * 60
"""For this long after following a link, a password can be replaced without the old one."""
LINK_FOLLOWED_AT = "link_followed_at"


def first_admin() -> User | None:
    """Created, with no password, when there is no user at all."""
    with transaction.atomic():
        lock_writes()
        if not User.objects.exists():
            return User.objects.create_superuser("admin")
    return User.objects.filter(is_staff=True, is_active=True).order_by("pk").first()


def owns_local_token(user: User) -> bool:
    """Whether senders on the server's machine report as this user."""
    local = local_server(settings.ULLAGE_HOME)
    return bool(local and Token.objects.allowing(Scope.INGEST).filter(user=user).find(local.token))


def is_link(request: HttpRequest, credentials: dict[str, str] | None = None) -> bool:
    """Links cannot be guessed, and are the way back in for one whose password is throttled."""
    return request.path == reverse("login-link")


def note_sign_in(request: HttpRequest, **_: Any) -> None:
    if is_link(request):
        request.session[LINK_FOLLOWED_AT] = time.time()


def came_by_link_just_now(request: HttpRequest) -> bool:
    return bool(time.time() - request.session.get(LINK_FOLLOWED_AT, 0) < RESET_SECONDS)


def login_link_command(username: str) -> str:
    """Quoted, since someone will paste it into the server's shell."""
    if not (username and username.isprintable()):
        return "ullage login-link NAME"
    return f"ullage login-link {'-- ' * username.startswith('-')}{shlex.quote(username)}"


def server_url() -> str:
    local = local_server(settings.ULLAGE_HOME)
    return str(settings.ULLAGE_PUBLIC_URL or (local.url if local else DEFAULT_URL))


def sign_in_link(user: User) -> str:
    return f"{server_url()}{reverse('login-link')}{get_query_string(user)}"


def publish_address(url: str, admin: User) -> None:
    """Tell senders on this machine where the server is, keeping their token while it is good."""
    last = local_server(settings.ULLAGE_HOME)
    if last and Token.objects.allowing(Scope.INGEST).find(last.token):
        secret = last.token
    else:
        secret = Token(user=admin, name=LOCAL_TOKEN_NAME, scope=Scope.INGEST).issue()
    publish_local_server(settings.ULLAGE_HOME, Address(url, secret))
