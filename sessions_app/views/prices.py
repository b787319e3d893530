from django.http import HttpResponse
from django.shortcuts import render

from sessions_app.ledger import price_state
from sessions_app.ledger.report import UsageReport
from sessions_app.models import Price, PriceTable
from sessions_app.models.viewer import Viewer
from sessions_app.views.access import SignedInRequest

SHOWN = 100


def prices(request: SignedInRequest) -> HttpResponse:
    lines = UsageReport(Viewer.of(request.user), "model").lines
    unpriced = [(model, line) for model, line in lines if line.has_unpriced]
    unpriced.sort(key=lambda pair: -pair[1].counts.tokens)
    context = {
        "unpriced": unpriced[:SHOWN],
        "own_prices": Price.objects.order_by("model", "provider", "since"),
        "table": PriceTable.objects.defer("content").order_by("pk").last(),
        "repriced": price_state.progress(),
    }
    return render(request, "prices/page.html", context)
