"""How access was asked about before there was a `Viewer`."""

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Q
from django.views.decorators.cache import never_cache

from sessions_app.models.viewer import Viewer
from sessions_app.views.access import View


def owner_of(viewer: User) -> int | None:
    return Viewer.of(viewer).owner_id


def owned_by(owner_id: int | None) -> Q:
    return Viewer(owner_id).visible


def members_only(view: View) -> View:
    return never_cache(login_required(view))
