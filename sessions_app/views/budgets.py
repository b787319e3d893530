from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from sessions_app.ledger import period_budgets
from sessions_app.models import PeriodBudget
from sessions_app.models.viewer import Viewer
from sessions_app.pages.budgets import PeriodBudgetForm, burn_downs
from sessions_app.views.access import SignedInRequest, staff_only
from sessions_app.writing import erasing


def budgets(request: SignedInRequest) -> HttpResponse:
    viewer, is_setting = Viewer.of(request.user), request.method == "POST"
    if is_setting and not viewer.may_administer:
        raise PermissionDenied("Only staff may set these budgets.")
    form = PeriodBudgetForm(viewer, request.POST if is_setting else None)
    if form.is_valid():
        messages.success(request, f"Saved {period_budgets.save(form.instance)}.")
        return redirect("budgets")
    budgets = burn_downs(viewer, timezone.now())
    context = {"form": form, "budgets": budgets, "keeps_spend": erasing.keeps_spend()}
    return render(request, "budgets/page.html", context)


@staff_only
@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    budget = get_object_or_404(PeriodBudget, pk=pk)
    budget.delete()
    messages.success(request, f"Removed {budget}.")
    return redirect("budgets")
