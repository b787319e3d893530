"""The list of alerts, and the feed from which a browser makes notifications."""

from dataclasses import dataclass

from sessions_app.ingest.batch import Changes
from sessions_app.models import Alert
from sessions_app.models.ownership import owned_by
from sessions_app.pages.base import Fragment, LivePage, render_parts

ALERTS_SHOWN = 100


@dataclass(frozen=True)
class AlertsPage(LivePage):
    owner_id: int | None

    min_gap = 0.5

    def is_affected_by(self, changes: Changes) -> bool:
        return changes.alerts

    def fragments(self) -> dict[str, Fragment]:
        newest = Alert.objects.filter(owned_by(self.owner_id)).order_by("-pk")
        alerts = newest.select_related("user").prefetch_related("deliveries__destination")[
            :ALERTS_SHOWN
        ]
        return render_parts("alerts", ("list",), {"alerts": alerts, "staff": self.owner_id is None})


class AlertFeed(AlertsPage):
    def fragments(self) -> dict[str, Fragment]:
        newest = Alert.objects.filter(owned_by(self.owner_id)).order_by("-pk")[:ALERTS_SHOWN]
        return render_parts("alerts", ("feed",), {"alerts": newest})
