from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from sessions_app.alerts import allowed_destinations
from sessions_app.models import Alert, AlertKind, AlertRules, AlertSchedule, Delivery, Destination
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.alert_forms import OwnDestinationForm, OwnRulesForm, ScheduleForm
from sessions_app.pages.alerts import AlertsPage
from sessions_app.pages.forms import AlertRulesForm, DestinationForm
from sessions_app.pages.own_data import OwnData
from sessions_app.views.access import SignedInRequest, staff_only
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer

DELETED_PER_JOB = 2_000


def alerts(request: SignedInRequest) -> HttpResponse:
    return page(request, own="own" in request.GET)


@staff_only
def save_rules(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    form = AlertRulesForm(request.POST, instance=AlertRules.current())
    if not form.is_valid():
        return page(request, rules_form=form)
    form.save()
    return done(request, "The rules are saved.")


@staff_only
def add_destination(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("alerts")
    form = DestinationForm(request.POST)
    if not form.is_valid():
        return page(request, destination_form=form)
    return done(request, f"Added {form.save()}.")


@staff_only
@require_POST
def remove_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    return remove(request, get_object_or_404(Destination, pk=pk, owner=None))


@staff_only
@require_POST
def test_destination(request: SignedInRequest, pk: int) -> HttpResponse:
    return send_test(request, get_object_or_404(Destination, pk=pk, owner=None))


def remove(request: SignedInRequest, destination: Destination) -> HttpResponse:
    pk = destination.pk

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
    return done(request, f"Removed {destination}.", own=bool(destination.owner_id))


def send_test(request: SignedInRequest, destination: Destination) -> HttpResponse:
    owner_id = destination.owner_id

    def raise_test(work: UnitOfWork) -> None:
        words = {"title": f"A test of {destination}", "text": "Ullage's alerts can reach you here."}
        alert = Alert.objects.create(
            at=work.now, kind=AlertKind.TEST, user_id=owner_id, personal=bool(owner_id), **words
        )
        Delivery.objects.create(alert=alert, destination=destination, due_at=work.now)
        work.changes.alerts = True

    writer.call(raise_test).result()
    return done(
        request, "A test is on its way. Its outcome will show in the list.", own=bool(owner_id)
    )


def done(request: SignedInRequest, text: str, *, own: bool = False) -> HttpResponse:
    messages.success(request, text)
    return redirect(reverse("alerts") + "?own" * (own and request.user.is_staff))


def page(request: SignedInRequest, *, own: bool = False, **forms: object) -> HttpResponse:
    """`forms` take the place of fresh ones."""
    rules, viewer = AlertRules.current(), Viewer.of(request.user)
    context: dict[str, object] = {"live": AlertsPage(viewer, request.user.pk).fragments()}
    if own or not viewer.may_administer:
        mine = rules.of(request.user.pk)
        schedule = AlertSchedule.objects.filter(user=request.user).first()
        context |= {
            "shows_own": True,
            "alerts_are_shared": OwnData(request.user).alerts_are_shared,
            "has_own_rules": mine is not rules,
            "own_rules_form": OwnRulesForm(initial=model_to_dict(mine)),
            "allowed": allowed_destinations.allowed(),
            "own_destination_form": OwnDestinationForm(),
            "schedule_form": ScheduleForm(
                instance=schedule or AlertSchedule(zone=zones.of_viewer(request.COOKIES).key)
            ),
        }
    else:
        context |= {
            "rules_form": AlertRulesForm(instance=rules),
            "destination_form": DestinationForm(),
        }
    return render(request, "alerts/page.html", context | forms)
