from django.http import HttpResponse
from django.shortcuts import render

from sessions_app.jobs import analysing
from sessions_app.ledger.report import LABELS
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.forms import PeriodForm
from sessions_app.pages.spending import Spending
from sessions_app.views.access import SignedInRequest


def usage(request: SignedInRequest) -> HttpResponse:
    form = PeriodForm(request.GET)
    chosen = form.cleaned_data if form.is_valid() else {}
    # An empty value is a filter too: it picks the usage that has no such label.
    labels: dict[str, str] = {
        n: request.GET[n].replace("\0", "") for n in LABELS if n in request.GET
    }
    viewer = Viewer.of(request.user)
    unanalysed = analysing.catch_up(viewer.visible)
    spending = Spending(
        viewer,
        zones.of_viewer(request.COOKIES),
        chosen.get("period", ""),
        (chosen.get("first"), chosen.get("last")),
        labels,
        request.GET.get("all", ""),
        request.GET.get("sort", "")[:20],
    )
    return render(
        request, "usage/page.html", {"form": form, "usage": spending, "unanalysed": unanalysed}
    )
