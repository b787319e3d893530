"""A member's own settings on the Alerts page."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from sessions_app.alerts.rules.summary import week_due
from sessions_app.models import AlertSchedule, Delivery, Destination, OwnRules
from sessions_app.pages.alert_forms import OwnDestinationForm, OwnRulesForm, ScheduleForm
from sessions_app.views import alerts
from sessions_app.views.access import SignedInRequest


def save_rules(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    if "reset" in request.POST:
        OwnRules.objects.filter(user=request.user).delete()
        return alerts.done(request, "The server's rules hold for you again.", own=True)
    form = OwnRulesForm(request.POST, instance=OwnRules(user=request.user))
    if not form.is_valid():
        return alerts.page(request, own=True, own_rules_form=form)
    form.save()
    return alerts.done(request, "Your rules are saved.", own=True)


def save_schedule(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    schedule = AlertSchedule.objects.filter(user=request.user).first()
    form = ScheduleForm(request.POST, instance=schedule or AlertSchedule(user=request.user))
    if not form.is_valid():
        return alerts.page(request, own=True, schedule_form=form)
    if "weekly_summary" in form.changed_data:  # The first one comes next Monday.
        form.instance.summarised = week_due(form.instance, timezone.now())
    form.save()
    # They are held again if these hours are quiet too.
    held = Delivery.objects.filter(destination__owner=request.user, silenced=True)
    held.exclude(due_at=None).update(due_at=timezone.now())
    return alerts.done(request, "Your hours are saved.", own=True)


def add_destination(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    form = OwnDestinationForm(request.POST, instance=Destination(owner=request.user))
    if not form.is_valid():
        return alerts.page(request, own=True, own_destination_form=form, allowed=True)
    return alerts.done(request, f"Added {form.save()}.", own=True)


@require_POST
def test_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    return alerts.send_test(request, get_object_or_404(Destination, pk=pk, owner=request.user))


@require_POST
def remove_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    return alerts.remove(request, get_object_or_404(Destination, pk=pk, owner=request.user))
