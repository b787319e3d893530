from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.decorators import method_decorator
from sesame.views import LoginView

from sessions_app.views.access import SignedInRequest


@method_decorator(login_not_required, name="dispatch")
class LinkSignIn(LoginView):  # type: ignore[misc]
    http_method_names = ["get"]  # A link checker's HEAD must not use the link up.

    def login_failed(self) -> HttpResponse:
        if self.request.user.is_authenticated:
            return redirect("board")
        return render(self.request, "accounts/link_expired.html", status=403)


def password(request: SignedInRequest) -> HttpResponse:
    # One who came in by a link has no old password to give.
    kind = PasswordChangeForm if request.user.has_usable_password() else SetPasswordForm
    form = kind(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set.")
        return redirect("board")
    return render(request, "accounts/password.html", {"form": form})


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    try:
        connection.ensure_connection()
    except Error:
        return HttpResponse("the database is unavailable", "text/plain", status=503)
    return HttpResponse("ok", "text/plain")
