from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from sessions_app.auditing import note_refused_sign_in
from sessions_app.core.sso import NotAdmitted
from sessions_app.sso.backend import LINKING
from sessions_app.sso.provider import library_setting


class _Start(OIDCAuthenticationRequestView):  # type: ignore[misc]
    get_settings = staticmethod(library_setting)


class _Callback(OIDCAuthenticationCallbackView):  # type: ignore[misc]
    get_settings = staticmethod(library_setting)

    @property
    def success_url(self) -> str:
        return str(self.request.session.get("oidc_login_next") or "/")

    def login_failure(self) -> Any:
        raise NotAdmitted("The provider did not sign you in.")


def linking_proof(request: HttpRequest) -> str:
    """Shows that a link was followed from our own page. A form could not lead to the provider."""
    return salted_hmac("ullage.sso.link", request.session.session_key or "").hexdigest()


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    if not settings.ULLAGE_SSO:
        raise Http404
    is_meant = constant_time_compare(request.GET.get("link", ""), linking_proof(request))
    request.session[LINKING] = is_meant and request.user.is_authenticated
    try:
        response: HttpResponse = _Start.as_view()(request)
    except NotAdmitted as cause:
        return _refusal(request, str(cause), 502)
    return response


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    if not settings.ULLAGE_SSO:
        raise Http404
    # Checked first, since the library would let any link with an error in it sign the visitor out.
    if request.GET.get("state") not in request.session.get("oidc_states", {}):
        return _refusal(request, "This sign-in was used already, or began in another browser.", 400)
    if error := request.GET.get("error"):
        return _refusal(
            request, f"The provider said: {request.GET.get('error_description', error)}"
        )
    is_linking = request.session.get(LINKING)
    try:
        response: HttpResponse = _Callback.as_view()(request)
    except NotAdmitted as cause:
        note_refused_sign_in(f"Was refused single sign-on. {cause}".replace("\0", ""))
        return _refusal(request, str(cause))
    if is_linking:
        messages.success(request, "You can now use single sign-on.")
    return response


def _refusal(request: HttpRequest, cause: str, status: int = 403) -> HttpResponse:
    return render(request, "accounts/sso_refused.html", {"cause": cause}, status=status)
