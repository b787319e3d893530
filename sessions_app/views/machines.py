from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from sessions_app.accounts import server_url
from sessions_app.models import Token
from sessions_app.models.viewer import Viewer
from sessions_app.pages.machines import machines_of
from sessions_app.views.access import SignedInRequest


def machines(request: SignedInRequest) -> HttpResponse:
    rows = machines_of(Viewer.of(request.user), timezone.now())
    context = {"machines": rows, "command": f"ullage setup --url {server_url()}"}
    return render(request, "machines/page.html", context)


@require_POST
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    """Staff may revoke anyone's, as for a laptop that is lost."""
    tokens = Token.objects.all() if request.user.is_staff else request.user.tokens.all()
    token = get_object_or_404(tokens, pk=pk)
    # A machine that joined twice, or two of one name, have one row and several tokens.
    alike = Token.objects.filter(user=token.user, name=token.name, scope=token.scope)
    others = alike.filter(revoked_at=None).exclude(pk=pk).count()
    alike.revoke()
    more = f", and {others} more of the same name" * bool(others)
    messages.success(request, f"Revoked the token {token.prefix}…{more}")
    return redirect("machines")
