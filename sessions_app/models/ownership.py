"""Members see what is their own, and staff see everything."""

from django.contrib.auth.models import User
from django.db.models import Q


def owner_of(viewer: User) -> int | None:
    """None stands for everyone."""
    return None if viewer.is_staff else viewer.pk


def owned_by(owner_id: int | None) -> Q:
    return Q() if owner_id is None else Q(user=owner_id)
