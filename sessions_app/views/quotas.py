from functools import partial

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from sessions_app.db.ids import row_id
from sessions_app.models import Quota
from sessions_app.models.quotas import QuotaQuerySet
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.quota_history import QuotaHistory
from sessions_app.pages.quotas import QuotasPage
from sessions_app.views.access import SignedInRequest
from sessions_app.writing.quotas import forget as forget_some
from sessions_app.writing.writer import writer


def quotas(request: SignedInRequest) -> HttpResponse:
    visible = Quota.objects.visible_to(Viewer.of(request.user)).exclude(current=None)
    if (quota := _chosen(request, visible)) is None:
        return render(request, "quotas/none.html")
    window_id, zone = _number(request, "window"), zones.of_viewer(request.COOKIES)
    if not (live := QuotasPage(quota.user_id, quota.pk, window_id).fragments()):
        raise Http404
    context = {
        "live": live,
        "quota": quota,
        "window_id": window_id,
        "zone": zone,
        "history": QuotaHistory(quota, request.GET.get("page", ""), zone),
        "owners": User.objects.filter(pk__in=visible.values("user")).order_by("username"),
    }
    return render(request, "quotas/page.html", context)


@require_POST
def forget(request: SignedInRequest, pk: int) -> HttpResponse:
    quota = get_object_or_404(Quota.objects.visible_to(Viewer.of(request.user)), pk=pk)
    while not writer.call(partial(forget_some, pk), alone=True).result():
        pass  # In steps, so that events are stored between them.
    messages.success(request, f"The {quota} quota is forgotten.")
    return redirect("quotas")


def _chosen(request: SignedInRequest, visible: QuotaQuerySet) -> Quota | None:
    """Unless one is named: the fullest that is running, which is the one that people come for."""
    if pk := _number(request, "quota"):
        return get_object_or_404(visible, pk=pk)
    ranked = visible.order_by("-current__peak", "pk")
    theirs = ranked.filter(user=_number(request, "user") or request.user.pk)
    running = theirs.filter(current__latest_reset__gt=timezone.now())
    return running.first() or theirs.first() or ranked.first()


def _number(request: SignedInRequest, name: str) -> int | None:
    return row_id(request.GET.get(name, ""))
