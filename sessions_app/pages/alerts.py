"""The list of alerts, and the feed from which a browser makes notifications."""

from dataclasses import dataclass

from django.db.models import Count, Max, Prefetch, Q, QuerySet

from sessions_app.models import Alert, AlertKind, AlertSchedule, Delivery, Destination
from sessions_app.pages.base import Fragment, ViewersPage, render_parts
from sessions_app.writing.changes import Changes

ALERTS_SHOWN = 100


@dataclass(frozen=True)
class AlertsPage(ViewersPage):
    user_id: int | None = None
    """Who is looking. Only they see their personal alerts and their destinations."""

    min_gap = 0.5

    @property
    def users(self) -> frozenset[int]:
        return frozenset()

    def is_affected_by(self, changes: Changes) -> bool:
        return changes.alerts

    def fragments(self) -> dict[str, Fragment]:
        own = Q(destination__owner=self.user_id or 0)
        known = Delivery.objects.filter(own | Q(destination__owner=None)).order_by("pk")
        deliveries = Prefetch("deliveries", known.select_related("destination"))
        context = {
            "alerts": self._newest().select_related("user").prefetch_related(deliveries),
            "viewer": self.viewer,
            "own": _with_health(Q(owner=self.user_id or 0)),
            "shared": _with_health(Q(owner=None)) if self.viewer.may_administer else [],
        }
        return render_parts("alerts", ("list", "own", "shared"), context)

    def _newest(self) -> QuerySet[Alert]:
        wanted = self.viewer.alerts | Q(user=self.user_id or 0)
        return Alert.objects.filter(wanted).order_by("-pk")[:ALERTS_SHOWN]


class AlertFeed(AlertsPage):
    def fragments(self) -> dict[str, Fragment]:
        alerts = list(self._newest())
        if schedule := AlertSchedule.objects.filter(user=self.user_id or 0).first():
            alerts = [
                a for a in alerts if a.kind == AlertKind.TEST or not schedule.quiet_ends(a.at)
            ]
        return render_parts("alerts", ("feed",), {"alerts": alerts})


@dataclass(frozen=True, slots=True)
class Health:
    destination: Destination
    last: Delivery | None
    """The newest whose attempt has had an outcome."""
    waiting: int


def _with_health(whose: Q) -> list[Health]:
    tried = Q(deliveries__sent_at__isnull=False) | Q(deliveries__error__gt="")
    found = list(
        Destination.objects.filter(whose)
        .annotate(
            last=Max("deliveries", filter=tried),
            waiting=Count("deliveries", filter=Q(deliveries__due_at__isnull=False)),
        )
        .order_by("name")
    )
    latest = Delivery.objects.in_bulk([one.last for one in found if one.last])
    return [Health(one, latest.get(one.last), one.waiting) for one in found]
