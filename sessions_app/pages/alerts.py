"""The list of alerts, and the feed from which a browser makes notifications."""

from dataclasses import dataclass

from sessions_app.models import Alert
from sessions_app.pages.base import Fragment, ViewersPage, render_parts
from sessions_app.writing.changes import Changes

ALERTS_SHOWN = 100


@dataclass(frozen=True)
class AlertsPage(ViewersPage):
    min_gap = 0.5

    def is_affected_by(self, changes: Changes) -> bool:
        return changes.alerts

    def fragments(self) -> dict[str, Fragment]:
        newest = Alert.objects.filter(self.viewer.visible).order_by("-pk")
        alerts = newest.select_related("user").prefetch_related("deliveries__destination")[
            :ALERTS_SHOWN
        ]
        return render_parts("alerts", ("list",), {"alerts": alerts, "viewer": self.viewer})


class AlertFeed(AlertsPage):
    def fragments(self) -> dict[str, Fragment]:
        newest = Alert.objects.filter(self.viewer.visible).order_by("-pk")[:ALERTS_SHOWN]
        return render_parts("alerts", ("feed",), {"alerts": newest})
