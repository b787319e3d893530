from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from sessions_app.models import Alert, AlertKind, AlertRules, Delivery, Destination
from sessions_app.models.viewer import Viewer
from sessions_app.pages.alerts import AlertsPage
from sessions_app.pages.forms import AlertRulesForm, DestinationForm
from sessions_app.views.access import SignedInRequest, staff_only
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

DELETED_PER_JOB = 2_000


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

    def remove_some(work: UnitOfWork) -> bool:
        some = Delivery.objects.filter(destination=pk).values("pk")[:DELETED_PER_JOB]
        if Delivery.objects.filter(pk__in=some).delete()[0] == DELETED_PER_JOB:
            return True
        Destination.objects.filter(pk=pk).delete()
        work.changes.alerts = True
        return False

    # Through the writer, which may be about to address an alert to it.
    while writer.call(remove_some, alone=True).result():
        pass
    return _done(request, f"Removed {destination}.")


@staff_only
@require_POST
def test_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)

    def raise_test(work: UnitOfWork) -> None:
        words = {"title": f"A test of {destination}", "text": "Ullage's alerts can reach you here."}
        alert = Alert.objects.create(at=work.now, kind=AlertKind.TEST, **words)
        Delivery.objects.create(alert=alert, destination=destination, due_at=work.now)
        work.changes.alerts = True

    writer.call(raise_test).result()
    return _done(request, "A test is on its way. Its outcome will show in the list.")


def _done(request: SignedInRequest, text: str) -> HttpResponse:
    messages.success(request, text)
    return redirect("alerts")


def _page(request: SignedInRequest, **forms: object) -> HttpResponse:
    rules, viewer = AlertRules.current(), Viewer.of(request.user)
    context: dict[str, object] = {
        "rules": rules,
        "live": AlertsPage(viewer).fragments(),
    }
    if viewer.may_administer:
        context["destinations"] = Destination.objects.order_by("name")
        context |= {
            "rules_form": AlertRulesForm(instance=rules),
            "destination_form": DestinationForm(),
        }
    return render(request, "alerts/page.html", context | forms)
