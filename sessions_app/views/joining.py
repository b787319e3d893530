"""A machine asks for a token, shows a code, and a member approves that code in their browser.

The two views for the machine need no sign-in. Its secret, which nobody sees, collects the token.
"""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from sessions_app.models import JoinRequest, Machine, Scope, Token
from sessions_app.models.audit_log import acting_as
from sessions_app.models.machines import JOIN_LIFETIME
from sessions_app.models.tokens import digest_of
from sessions_app.pages.team_forms import JoinForm
from sessions_app.views.access import SignedInRequest

MOST_WAITING = 1_000
POLL_SECONDS = 1


@login_not_required
@csrf_exempt
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    if not (form := JoinForm(request.POST)).is_valid():
        return _error("; ".join(f"{name}: {why[0]}" for name, why in form.errors.items()), 422)
    JoinRequest.objects.filter(created_at__lte=timezone.now() - JOIN_LIFETIME).delete()
    if JoinRequest.objects.count() >= MOST_WAITING:
        return _error("too many machines are waiting to join; use a token from Connect", 429)
    secret = form.instance.issue()
    waits = {"expires_in": int(JOIN_LIFETIME.total_seconds()), "interval": POLL_SECONDS}
    return JsonResponse({"code": str(form.instance), "secret": secret, **waits})


@login_not_required
@csrf_exempt
@require_POST
def collect(request: HttpRequest) -> HttpResponse:
    asked = JoinRequest.objects.open().filter(digest=digest_of(request.POST.get("secret", "")))
    if (joining := asked.select_related("user").first()) is None:
        return _error("the code has expired", 404)
    if joining.refused:
        return _error("the code was refused in the browser", 403)
    if joining.user is None:
        return JsonResponse({"token": None}, status=202)
    with transaction.atomic(), acting_as(joining.user.username):
        if not asked.delete()[0]:  # Of two who ask at once, only one deletes it.
            return _error("the code has expired", 404)
        token = Token(user=joining.user, name=joining.source[:100], scope=Scope.INGEST)
        token.issue()
        described = {"token": token, "version": joining.version, "heard_at": timezone.now()}
        Machine.objects.update_or_create(
            user=joining.user, source=joining.source, defaults=described
        )
    return JsonResponse({"token": token.secret}, headers={"Cache-Control": "no-store"})


def approve(request: SignedInRequest) -> HttpResponse:
    code = request.POST.get("code") or request.GET.get("code", "")
    waiting = JoinRequest.objects.undecided(code)
    if (joining := waiting.first()) is None or request.method != "POST":
        context = {"joining": joining, "code": code}
        status = 404 if code and not joining else 200
        return render(request, "machines/approve.html", context, status=status)
    if "refuse" in request.POST:
        waiting.update(refused=True)
        messages.success(request, f"Refused {joining.source}.")
    elif waiting.update(user=request.user):
        messages.success(request, f"Approved {joining.source}. Go back to its terminal to finish.")
    return redirect("machines")


def _error(message: str, status: int) -> JsonResponse:
    return JsonResponse({"error": message}, status=status)
