from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from sessions_app.accounts import server_url
from sessions_app.models import Invitation
from sessions_app.pages.forms import InvitationForm
from sessions_app.views.access import SignedInRequest, staff_only


@staff_only
def members(request: SignedInRequest) -> HttpResponse:
    form, link = (
        InvitationForm(request.POST or None, instance=Invitation(author=request.user)),
        None,
    )
    if form.is_valid():
        link = server_url() + reverse("join", args=[form.instance.issue()])
        form = InvitationForm()
    context = {
        "form": form,
        "link": link,
        "members": User.objects.order_by("username"),
        "invitations": Invitation.objects.open().select_related("author").order_by("-pk"),
    }
    return render(request, "members/page.html", context)


@staff_only
@require_POST
def withdraw(request: SignedInRequest, pk: int) -> HttpResponse:
    Invitation.objects.filter(pk=pk).delete()
    messages.success(request, "The invitation is withdrawn.")
    return redirect("members")


@login_not_required
@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invited = Invitation.objects.with_secret(secret)
    form = UserCreationForm[User](request.POST or None)
    if invitation := invited.first():
        if not form.is_valid():
            return render(request, "members/join.html", {"form": form})
        user = form.save(commit=False)
        user.is_staff = invitation.as_staff
        with transaction.atomic():
            # Of two who use one link at once, only one deletes it.
            if Invitation.objects.filter(pk=invitation.pk).delete()[0]:
                user.save()
        if user.pk:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            return redirect("connect")
    return render(request, "members/expired.html", status=404)
