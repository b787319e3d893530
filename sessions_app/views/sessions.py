from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import replace_url

from sessions_app.models import Session
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.board import STATES, Board
from sessions_app.pages.forms import BudgetForm, RenameForm
from sessions_app.pages.session import SessionPage
from sessions_app.views.access import SignedInRequest
from sessions_app.writing import housekeeping


def board(request: SignedInRequest) -> HttpResponse:
    page = Board.for_viewer(
        Viewer.of(request.user), request.GET, zones.of_viewer(request.COOKIES).key
    )
    context = {"filters": page.filters, "live": page.fragments()}
    if request.htmx:
        query = page.filters.query
        response = render(request, "board/_results.html", context)
        return replace_url(response, f"?{query}" if query else request.path)
    choices = {"providers": page.choices("provider"), "sources": page.choices("source")}
    return render(
        request,
        "board/page.html",
        {**context, **choices, "states": STATES, "attention": page.counts()["attention"]},
    )


def session(request: SignedInRequest, pk: int) -> HttpResponse:
    found = _visible(request, pk)
    budget = getattr(found, "budget", None)
    form = BudgetForm(request.POST or None, instance=budget)
    if form.is_valid():
        housekeeping.set_budget(pk, **form.cleaned_data)
        messages.success(request, "The budget is saved.")
        return redirect(found)
    context = {"session": found, "form": form, "live": SessionPage(pk, found.user_id).fragments()}
    return render(request, "session/page.html", context)


@require_POST
def rename(request: SignedInRequest, pk: int) -> HttpResponse:
    found, form = _visible(request, pk), RenameForm(request.POST)
    if form.is_valid():
        housekeeping.rename(pk, form.cleaned_data["title"])
    else:
        messages.error(request, " ".join(map(str, form.errors["title"])))
    return redirect(found)


@require_POST
def archive(request: SignedInRequest, pk: int) -> HttpResponse:
    found, archived = _visible(request, pk), "restore" not in request.POST
    housekeeping.set_archived(pk, archived)
    messages.success(
        request, f"Archived {found}." if archived else f"{found} is back on the board."
    )
    return redirect("board" if archived else found)


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    found = _visible(request, pk)
    housekeeping.delete(pk)
    messages.success(request, f"Deleted {found}.")
    return redirect("board")


def _visible(request: SignedInRequest, pk: int) -> Session:
    return get_object_or_404(Session.objects.visible_to(Viewer.of(request.user)), pk=pk)
