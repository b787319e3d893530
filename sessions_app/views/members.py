from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from sessions_app import membership
from sessions_app.accounts import server_url
from sessions_app.models import Invitation, Membership, Team
from sessions_app.models.deletions import leaving_users
from sessions_app.pages.forms import InvitationForm
from sessions_app.pages.team_forms import MemberForm, TeamForm
from sessions_app.views.access import SignedInRequest, has_passwords, needs_passwords, staff_only


@staff_only
def members(request: SignedInRequest) -> HttpResponse:
    given = (request.POST or None) if has_passwords() else None
    form = InvitationForm(given, instance=Invitation(author=request.user))
    if form.is_valid():
        return _page(request, link=server_url() + reverse("join", args=[form.instance.issue()]))
    return _page(request, form=form)


@staff_only
def member(request: SignedInRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(_members(), pk=pk)
    form = MemberForm(found, request.POST or None)
    if not form.is_valid():
        return _page(request, edited=found, member_form=form)
    is_staff = form.cleaned_data["role"] == "staff"
    membership.change(request.user, found, is_staff=is_staff, places=form.places())
    return _done(request, f"Saved {found}.")


@staff_only
@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    found, is_back = get_object_or_404(_members(), pk=pk), "restore" in request.POST
    membership.set_active(request.user, found, is_back)
    if is_back:
        return _done(request, f"{found} may sign in again. Their machines must join anew.")
    return _done(request, f"Removed {found}. Their past usage stays in the totals.")


@staff_only
def add_team(request: SignedInRequest) -> HttpResponse:
    if not (form := TeamForm(request.POST or None)).is_valid():
        return _page(request, team_form=form)
    return _done(request, f"Added the team {form.save()}.")


@staff_only
@require_POST
def remove_team(request: SignedInRequest, pk: int) -> HttpResponse:
    team = get_object_or_404(Team, pk=pk)
    team.delete()
    return _done(request, f"Removed the team {team}.")


@staff_only
@require_POST
def withdraw(request: SignedInRequest, pk: int) -> HttpResponse:
    Invitation.objects.filter(pk=pk).delete()
    messages.success(request, "The invitation is withdrawn.")
    return redirect("members")


@login_not_required
@never_cache
@needs_passwords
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


def _members() -> QuerySet[User]:
    return User.objects.exclude(pk__in=leaving_users())


def _done(request: SignedInRequest, text: str) -> HttpResponse:
    messages.success(request, text)
    return redirect("members")


def _page(request: SignedInRequest, **more: object) -> HttpResponse:
    places = Prefetch(
        "memberships",
        Membership.objects.select_related("team", "user").order_by(
            "-is_lead", "team__name", "user__username"
        ),
    )
    context = {
        "form": InvitationForm(),
        "team_form": TeamForm(),
        "members": _members().order_by("-is_active", "username").prefetch_related(places),
        "teams": Team.objects.prefetch_related(places),
        "invitations": Invitation.objects.open().select_related("author").order_by("-pk"),
    }
    return render(request, "members/page.html", context | more)
