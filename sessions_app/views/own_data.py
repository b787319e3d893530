from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from sessions_app.models.viewer import Viewer
from sessions_app.pages import deletions
from sessions_app.pages.own_data import OwnData
from sessions_app.views.access import SignedInRequest
from sessions_app.views.sso import linking_proof
from sessions_app.writing import deletion, erasing


def own_data(request: SignedInRequest) -> HttpResponse:
    context = {
        "data": OwnData(request.user),
        "keeps_spend": erasing.keeps_spend(),
        "deletions": deletions.under_way(Viewer(request.user.pk)),
        "linking_proof": linking_proof(request),
    }
    return render(request, "accounts/own_data.html", context)


@require_POST
def delete(request: SignedInRequest) -> HttpResponse:
    if request.POST.get("name", "").strip() != request.user.username:
        messages.error(request, f"Nothing was deleted. Type {request.user.username} to confirm.")
    elif deletion.delete_data(request.user.pk):
        messages.success(request, "Your data is deleted.")
    else:
        messages.success(request, "Your data is being deleted. You can leave this page.")
    return redirect("own-data")
