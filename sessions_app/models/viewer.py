"""Who may see what. Every page, socket and API route asks a `Viewer`."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Q


@dataclass(frozen=True, slots=True)
class Viewer:
    """Members see what is their own, and staff see everything.

    Two who may see the same are equal, so a live page is rendered once for both.
    """

    owner_id: int | None
    """The one user whose data it sees, or None for everyone's."""

    @classmethod
    def of(cls, user: User | AnonymousUser) -> "Viewer":
        if not isinstance(user, User):
            raise PermissionDenied
        return cls(None if user.is_staff else user.pk)

    @property
    def visible(self) -> Q:
        """Picks its rows from any table that has a `user`: sessions, usage and alerts."""
        return Q() if self.sees_everyone else Q(user=self.owner_id)

    @property
    def sees_everyone(self) -> bool:
        return self.owner_id is None

    @property
    def may_administer(self) -> bool:
        """See and change providers, members, alert rules and destinations, and read the metrics."""
        return self.owner_id is None

    def sees_any(self, user_ids: set[int]) -> bool:
        return bool(user_ids) if self.sees_everyone else self.owner_id in user_ids


STAFF = Viewer(None)


def as_viewer(given: Viewer | User | int | None) -> Viewer:
    """For what earlier releases called with a user, or with an `owner_id`."""
    if isinstance(given, Viewer):
        return given
    return Viewer(given) if given is None or isinstance(given, int) else Viewer.of(given)
