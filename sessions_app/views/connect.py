from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.accounts import owns_local_token
from sessions_app.models import Scope, Token
from sessions_app.pages.connect import ConnectPage, connection_recipe
from sessions_app.pages.forms import TokenForm
from sessions_app.views.access import SignedInRequest


def connect(request: SignedInRequest) -> HttpResponse:
    user = request.user
    form, made = TokenForm(request.POST or None, instance=Token(user=user)), None
    if form.is_valid():
        made, form = form.instance, TokenForm()
        made.issue()
    sending = made if made and made.scope != Scope.READ else None
    context = {
        "form": form,
        "made": made,
        "sending": sending,
        "recipe": connection_recipe(
            for_staff=owns_local_token(user), token=sending.secret if sending else None
        ),
        "live": ConnectPage(user.pk, sending.pk if sending else None).fragments(),
    }
    return render(request, "connect/page.html", context)


@require_POST
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk, user=request.user)
    Token.objects.filter(pk=pk).revoke()
    messages.success(request, f"Revoked {token.name}.")
    return HttpResponseClientRedirect("/connect/") if request.htmx else redirect("connect")
