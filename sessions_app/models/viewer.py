"""Who may see what. Every page, socket and API route asks a `Viewer`."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet

from sessions_app.core.periods import Period
from sessions_app.models.teams import Membership, Team


class TotalsOnly(PermissionDenied):
    """What was asked for would tell more of other people than their totals."""


def staff_see_only_totals() -> bool:
    return bool(settings.ULLAGE_STAFF_SEES == "totals")


def server_zone() -> ZoneInfo:
    """Others' totals go by its days alone: two zones' days would give away the hours between."""
    return ZoneInfo(settings.ULLAGE_TIME_ZONE)


def server_midnight(moment: datetime) -> datetime:
    """When the moment's day began in that zone."""
    return Period.around(moment, "day", server_zone()).start


@dataclass(frozen=True, slots=True)
class Viewer:
    """Members see what is their own, leads their teams' too, and staff everything.

    With `ULLAGE_STAFF_SEES=totals`, leads and staff get only the totals of what is not their own.
    Two who may see the same are equal, so a live page is rendered once for both.
    """

    owner_id: int | None
    """The user whose data it sees in full, or None for everyone's."""
    led: frozenset[int] = frozenset()
    """The other members of the teams that it leads."""
    is_staff: bool = False
    """Matters only where there is an owner."""
    totals_only: bool = False
    """Of the others that it may see."""

    @classmethod
    def of(cls, user: User | AnonymousUser) -> "Viewer":
        if not isinstance(user, User):
            raise PermissionDenied
        only_totals = staff_see_only_totals()
        if user.is_staff:
            return cls(user.pk, is_staff=True, totals_only=True) if only_totals else cls(None)
        teams = Membership.objects.filter(user=user, is_lead=True).values("team")
        others = Membership.objects.filter(team__in=teams).exclude(user=user)
        led = frozenset(others.values_list("user", flat=True))
        return cls(user.pk, led, totals_only=only_totals and bool(led))

    @property
    def visible(self) -> Q:
        """Picks the sessions and the usage that it sees in full, from any table with a `user`."""
        return self.managed if self.totals_only else self.counted

    @property
    def counted(self) -> Q:
        """Picks the usage that goes into its totals."""
        if self.may_administer:
            return Q()
        return Q(user__in=self._ids) if self.led else Q(user=self.owner_id)

    @property
    def managed(self) -> Q:
        """Picks the sessions that it may change, and what leads do not see, such as quotas."""
        return Q() if self.sees_everyone else Q(user=self.owner_id)

    @property
    def alerts(self) -> Q:
        """Those of no user are about the server. Nobody else sees a personal one."""
        if self.sees_everyone:
            return Q(personal=False)
        return self.managed | Q(user=None) if self.is_staff else self.managed

    @property
    def in_full(self) -> "Viewer":
        """Counts only what it sees in full, since a live figure tells when others work."""
        return Viewer(self.owner_id) if self.totals_only else self

    @property
    def sees_everyone(self) -> bool:
        return self.owner_id is None

    @property
    def sees_others(self) -> bool:
        """In full."""
        return self.counts_others and not self.totals_only

    @property
    def counts_others(self) -> bool:
        return self.may_administer or bool(self.led)

    @property
    def may_administer(self) -> bool:
        """See and change providers, members, budgets and the server's alerts, and read metrics."""
        return self.owner_id is None or self.is_staff

    @property
    def people(self) -> QuerySet[User]:
        """Whose totals it may see."""
        everyone = User.objects.order_by("username")
        return everyone if self.may_administer else everyone.filter(pk__in=self._ids)

    @property
    def teams(self) -> QuerySet[Team]:
        """Those whose totals it may see."""
        if self.may_administer:
            return Team.objects.all()
        return Team.objects.filter(memberships__user=self.owner_id, memberships__is_lead=True)

    @property
    def seen_in_full(self) -> frozenset[int] | None:
        """Those users' ids, or None for everyone."""
        return None if self.sees_everyone else frozenset(self.in_full._ids)

    def sees_any(self, user_ids: set[int]) -> bool:
        if self.sees_everyone:
            return bool(user_ids)
        return self.owner_id in user_ids or (self.sees_others and not self.led.isdisjoint(user_ids))

    def manages(self, user_id: int) -> bool:
        return self.owner_id in (None, user_id)

    def require_managing(self, user_id: int) -> None:
        if not self.manages(user_id):
            raise PermissionDenied("A lead may look at their team's sessions, but not change them.")

    def gets_only_totals(self, of_user: str | None = None) -> bool:
        """Of everyone whom it counts, or of the user with this name."""
        if not (self.totals_only and of_user):
            return self.totals_only
        return not User.objects.filter(pk=self.owner_id or 0, username=of_user).exists()

    def of_team(self, name: str) -> Q:
        """Picks its present members' rows. The empty name picks those of people in no team."""
        listed = Membership.objects.filter(team__in=self.teams)
        if name:
            return Q(user__in=listed.filter(team__name=name).values("user"))
        return ~Q(user__in=listed.values("user"))

    @property
    def _ids(self) -> list[int]:
        return [*filter(None, [self.owner_id]), *self.led]


STAFF = Viewer(None)
"""Sees everything, whatever the settings. For the server's own work, and its commands."""


def as_viewer(given: Viewer | User | int | None) -> Viewer:
    """For what earlier releases called with a user, or with an `owner_id`."""
    if isinstance(given, Viewer):
        return given
    return Viewer(given) if given is None or isinstance(given, int) else Viewer.of(given)
