from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from sessions_app.forms import AlertRulesForm, DestinationForm
from sessions_app.ingest.batch import Batch
from sessions_app.ingest.writer import writer
from sessions_app.models import Alert, AlertKind, AlertRules, Delivery, Destination
from sessions_app.models.ownership import owner_of
from sessions_app.pages.alerts import AlertsPage
from sessions_app.views.access import SignedInRequest, members_only, staff_only


@members_only
def alerts(request: SignedInRequest) -> HttpResponse:
    return _page(request)


@staff_only
def save_rules(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    form = AlertRulesForm(request.POST, instance=AlertRules.current())
    if not form.is_valid():
        return _page(request, rules_form=form)
    form.save()
    return _done(request, "The rules are saved.")


@staff_only
def add_destination(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    form = DestinationForm(request.POST)
    if not form.is_valid():
        return _page(request, destination_form=form)
    return _done(request, f"Added {form.save()}.")


@staff_only
@require_POST
def remove_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)
    # Through the writer, which may be about to address an alert to it.
    writer.call(lambda batch: destination.delete(), alone=True).result()
    return _done(request, f"Removed {destination}.")


@staff_only
@require_POST
def test_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)

    def raise_test(batch: Batch) -> None:
        words = {"title": f"A test of {destination}", "text": "Ullage's alerts can reach you here."}
        alert = Alert.objects.create(at=batch.now, kind=AlertKind.TEST, **words)
        Delivery.objects.create(alert=alert, destination=destination, due_at=batch.now)
        batch.changes.alerts = True

    writer.call(raise_test).result()
    return _done(request, "A test is on its way. Its outcome will show in the list.")


def _done(request: SignedInRequest, text: str) -> HttpResponse:
    messages.success(request, text)
    return redirect("alerts")


def _page(request: SignedInRequest, **forms: object) -> HttpResponse:
    rules = AlertRules.current()
    context: dict[str, object] = {
        "rules": rules,
        "live": AlertsPage(owner_of(request.user)).fragments(),
    }
    if request.user.is_staff:
        context["destinations"] = Destination.objects.order_by("name")
        context |= {
            "rules_form": AlertRulesForm(instance=rules),
            "destination_form": DestinationForm(),
        }
    return render(request, "alerts/page.html", context | forms)
