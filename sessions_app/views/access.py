"""Every view needs a signed-in user, unless it is marked `login_not_required`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from sessions_app.models.viewer import Viewer
from sessions_app.views.outages import outage_response


class SignedInRequest(HttpRequest):
    user: User
    htmx: HtmxDetails


View = Callable[..., HttpResponse]


class SignInMiddleware(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, view_func: Any, *arguments: Any) -> Any:
        # Django would load the user first, and fail where a public view answers 503.
        if not _needs_sign_in(request):
            return None
        try:
            return super().process_view(request, view_func, *arguments)
        except (OperationalError, InterfaceError) as error:  # Only a view's reach the middleware.
            return outage_response(request, error)

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # htmx would follow a redirect and swap the sign-in form into the page.
        if HtmxDetails(request):
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if _needs_sign_in(request):
            add_never_cache_headers(response)
        return response


def _needs_sign_in(request: HttpRequest) -> bool:
    match = request.resolver_match
    return match is not None and getattr(match.func, "login_required", True)


def staff_only(view: View) -> View:
    @wraps(view)
    def guarded(request: SignedInRequest, **kwargs: Any) -> HttpResponse:
        if not Viewer.of(request.user).may_administer:
            raise PermissionDenied
        return view(request, **kwargs)

    return guarded


def needs_passwords(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not has_passwords():
            raise Http404
        return view(request, **kwargs)

    return guarded


def has_passwords() -> bool:
    return bool(settings.ULLAGE_PASSWORDS == "on")


def viewer_context(request: HttpRequest) -> dict[str, object]:
    """Gives templates their `viewer`, and the ways to sign in."""
    ways = {"has_passwords": has_passwords(), "has_sso": bool(settings.ULLAGE_SSO)}
    viewer = {"viewer": Viewer.of(request.user)} if request.user.is_authenticated else {}
    return {**ways, **viewer}
