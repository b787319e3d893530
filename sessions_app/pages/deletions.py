from django.db.models import QuerySet
from django.template.loader import render_to_string

from sessions_app.models import Deletion
from sessions_app.models.viewer import Viewer
from sessions_app.pages.base import Fragment


def under_way(viewer: Viewer) -> QuerySet[Deletion]:
    return Deletion.objects.filter(viewer.managed).select_related("user").order_by("pk")


def progress(viewer: Viewer) -> Fragment:
    return Fragment(render_to_string("_deletions.html", {"deletions": under_way(viewer)}))
