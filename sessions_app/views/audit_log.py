from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from sessions_app.models import AuditEntry, AuditKind
from sessions_app.models.viewer import Viewer
from sessions_app.views.access import SignedInRequest, staff_only

PAGE_SIZE = 100


@staff_only
def audit_log(request: SignedInRequest) -> HttpResponse:
    viewer, entries = Viewer.of(request.user), AuditEntry.objects.order_by("-pk")
    if viewer.totals_only:
        entries = entries.filter(Q(private=False) | Q(owner_id=viewer.owner_id))
    if (kind := request.GET.get("kind")) in AuditKind.values:
        entries = entries.filter(kind=kind)
    else:
        kind = ""
    page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "kind": kind, "kinds": [("", "All"), *AuditKind.choices]}
    return render(request, "members/audit_log.html", context)
