from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import Error, connection, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.decorators import method_decorator
from sesame.views import LoginView

from sessions_app.accounts import LINK_FOLLOWED_AT, came_by_link_just_now, login_link_command
from sessions_app.views.access import SignedInRequest, has_passwords, needs_passwords
from sessions_app.writing.health import problem


@method_decorator(login_not_required, name="dispatch")
class LinkSignIn(LoginView):  # type: ignore[misc]
    http_method_names = ["get"]  # A link checker's HEAD must not use the link up.

    def dispatch(self, request: HttpRequest) -> HttpResponse:
        # One write, so that the link is spent only if the visitor is signed in.
        with transaction.atomic():
            response: HttpResponse = super().dispatch(request)
            if request.session.modified:
                request.session.save()
        return response

    def login_failed(self) -> HttpResponse:
        if self.request.user.is_authenticated:
            return redirect("board")
        return render(self.request, "accounts/link_expired.html", status=403)


@needs_passwords
def password(request: SignedInRequest) -> HttpResponse:
    # One who came in by a link has no old password to give, or has forgotten it.
    needs_old = request.user.has_usable_password() and not came_by_link_just_now(request)
    kind = PasswordChangeForm if needs_old else SetPasswordForm
    form = kind(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop(LINK_FOLLOWED_AT, None)
        messages.success(request, "Your password is set.")
        return redirect("board")
    command = login_link_command(request.user.username) if needs_old else ""
    return render(request, "accounts/password.html", {"form": form, "command": command})


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    try:
        connection.ensure_connection()
    except Error:
        return HttpResponse("the database is unavailable", "text/plain", status=503)
    if cause := problem():
        return HttpResponse(cause, "text/plain", status=503)
    return HttpResponse("ok", "text/plain")


@login_not_required
def admin_login(request: HttpRequest) -> HttpResponse:
    """The admin site's own form knows only passwords."""
    if has_passwords() and not settings.ULLAGE_SSO:
        return admin.site.login(request)
    if request.user.is_authenticated and not request.user.is_staff:
        raise PermissionDenied
    return redirect_to_login(request.GET.get("next", "/admin/"))
