from contextlib import suppress

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import replace_url

from sessions_app.db.errors import Unavailable
from sessions_app.models import Budget, Session
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.board import STATES, Board
from sessions_app.pages.contents import Contents
from sessions_app.pages.forms import BudgetForm, MomentForm, RenameForm, SeenForm
from sessions_app.pages.session import SessionPage
from sessions_app.views.access import SignedInRequest
from sessions_app.writing import erasing, housekeeping, unseen

OPENING_SECONDS = 0.5
"""How long a page waits for its mark to be cleared, while the writer is busy."""


def board(request: SignedInRequest) -> HttpResponse:
    page = Board.for_viewer(
        Viewer.of(request.user), request.GET, zones.of_viewer(request.COOKIES).key, request.user.pk
    )
    shown = page.render()
    context = {"filters": page.filters, "live": shown.fragments}
    if request.htmx:
        query = page.filters.query
        response = render(request, "board/_results.html", context)
        return replace_url(response, f"?{query}" if query else request.path)
    choices = {"providers": shown.menus["provider"], "sources": shown.menus["source"]}
    choices |= page.whose_choices()
    return render(
        request,
        "board/page.html",
        {**context, **choices, "states": STATES, "attention": shown.counts["attention"]},
    )


def session(request: SignedInRequest, pk: int) -> HttpResponse:
    found = _visible(request, pk)
    # A browser that reconnects or fetches ahead has shown the page to nobody.
    is_opened = request.method == "GET" and "Sec-Purpose" not in request.headers
    if found.unseen and is_opened and found.user_id == request.user.pk:
        with suppress(Unavailable, TimeoutError):
            unseen.look_at(pk, found.finished_at, patience=OPENING_SECONDS)
    viewer = Viewer.of(request.user)
    budget = getattr(found, "budget", None) or Budget(session=found)
    form = BudgetForm(request.POST or None, instance=budget)
    if form.is_valid():
        viewer.require_managing(found.user_id)
        housekeeping.set_budget_as(viewer, found, **form.cleaned_data)
        messages.success(request, "The budget is saved.")
        return redirect(found)
    context = {"session": found, "form": form, "live": SessionPage(pk, found.user_id).fragments()}
    context |= {
        "manages": viewer.manages(found.user_id),
        "budget_by_staff": budget.by_staff,
        "keeps_spend": erasing.keeps_spend(),
    }
    return render(request, "session/page.html", context)


@require_POST
def seen(request: SignedInRequest, pk: int) -> HttpResponse:
    if _visible(request, pk).user_id != request.user.pk:
        raise PermissionDenied
    if not (form := SeenForm(request.GET)).is_valid():
        return HttpResponse("finished_at is not a time", "text/plain", 400)
    unseen.look_at(pk, form.cleaned_data["finished_at"])
    return HttpResponse(status=204)


def contents(request: SignedInRequest, pk: int) -> HttpResponse:
    """The window as it was at a point of the chart."""
    found, form = _visible(request, pk), MomentForm(request.GET)
    if not form.is_valid():
        return HttpResponseBadRequest("at: give a time, such as 2026-01-31T12:00:00Z")
    context = {"session": found, "contents": Contents.as_of(found, form.cleaned_data["at"])}
    return render(request, "session/_contents.jinja", context, using="jinja2")


@require_POST
def rename(request: SignedInRequest, pk: int) -> HttpResponse:
    found, form = _managed(request, pk), RenameForm(request.POST)
    if form.is_valid():
        housekeeping.rename(pk, form.cleaned_data["title"])
    else:
        messages.error(request, " ".join(map(str, form.errors["title"])))
    return redirect(found)


@require_POST
def archive(request: SignedInRequest, pk: int) -> HttpResponse:
    found, archived = _managed(request, pk), "restore" not in request.POST
    housekeeping.set_archived(pk, archived)
    messages.success(
        request, f"Archived {found}." if archived else f"{found} is back on the board."
    )
    return redirect("board" if archived else found)


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    found = _managed(request, pk)
    is_gone = housekeeping.delete_as(Viewer.of(request.user), found)
    rest = "" if is_gone else " Its usage is leaving the reports."
    rest = " Its spend stays in the totals." if erasing.keeps_spend() else rest
    messages.success(request, f"Deleted {found}.{rest}")
    return redirect("board")


def _visible(request: SignedInRequest, pk: int) -> Session:
    return get_object_or_404(Session.objects.visible_to(Viewer.of(request.user)), pk=pk)


def _managed(request: SignedInRequest, pk: int) -> Session:
    found = _visible(request, pk)
    Viewer.of(request.user).require_managing(found.user_id)
    return found
