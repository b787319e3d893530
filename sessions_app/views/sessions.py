from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import replace_url

from sessions_app.forms import BudgetForm
from sessions_app.ledger.budgets import set_budget
from sessions_app.models import Session
from sessions_app.pages.board import STATES, Board
from sessions_app.pages.session import SessionPage
from sessions_app.views.access import SignedInRequest, members_only


@members_only
def board(request: SignedInRequest) -> HttpResponse:
    page = Board.for_viewer(request.user, request.GET)
    context = {"filters": page.filters, "live": page.fragments()}
    if request.htmx:
        query = page.filters.query
        response = render(request, "board/_results.html", context)
        return replace_url(response, f"?{query}" if query else request.path)
    choices = {"providers": page.choices("provider"), "sources": page.choices("source")}
    return render(request, "board/page.html", {**context, **choices, "states": STATES})


@members_only
def session(request: SignedInRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Session.objects.visible_to(request.user), pk=pk)
    budget = getattr(found, "budget", None)
    form = BudgetForm(request.POST or None, instance=budget, label_suffix="")
    if form.is_valid():
        set_budget(pk, **form.cleaned_data)
        messages.success(request, "The budget is saved.")
        return redirect(found)
    context = {"session": found, "form": form, "live": SessionPage(pk, found.user_id).fragments()}
    return render(request, "session/page.html", context)
