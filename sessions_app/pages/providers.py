"""The staff console: all providers, one provider, and one model's limit."""

from dataclasses import dataclass, field

from sessions_app.limits.in_use import models_in_use
from sessions_app.limits.report import provider_reports, unregistered_names
from sessions_app.models import Session
from sessions_app.models.viewer import STAFF, Viewer
from sessions_app.pages.base import Fragment, LivePage, render_parts
from sessions_app.writing.changes import Changes

UNUSED_MODELS_SHOWN = 10
"""A provider that lists more has them on its own page alone."""
UNREGISTERED_SHOWN = 20
IN_USE_SHOWN = 200
HISTORY_SHOWN = 50


@dataclass(frozen=True)
class ConsolePage(LivePage):
    viewer: Viewer = field(default=STAFF, kw_only=True)

    min_gap = 1.0

    def is_affected_by(self, changes: Changes) -> bool:
        return changes.limits or self.viewer.sees_any(changes.users)


@dataclass(frozen=True)
class Overview(ConsolePage):
    def fragments(self) -> dict[str, Fragment]:
        reports = provider_reports(viewer=self.viewer)
        rows = [
            row
            for report in reports
            for row in report.models.values()
            if row.in_use or len(report.models) <= UNUSED_MODELS_SHOWN
        ]
        in_use = models_in_use(reports, self.viewer)
        context = {
            "in_use": in_use[:IN_USE_SHOWN],
            "in_use_count": len(in_use),
            "reports": reports,
            "all_listed": all(report.is_listed for report in reports),
            "unshown": [
                (report.provider, count)
                for report in reports
                if len(report.models) > UNUSED_MODELS_SHOWN
                and (count := sum(not row.in_use for row in report.models.values()))
            ],
            "rows": sorted(rows, key=lambda row: row.urgency),
            "unregistered": unregistered_names(reports, self.viewer)[:UNREGISTERED_SHOWN],
        }
        return render_parts(
            "providers", ("disputes", "used", "limits", "servers", "unregistered"), context
        )


@dataclass(frozen=True)
class ProviderPage(ConsolePage):
    provider_id: int

    def fragments(self) -> dict[str, Fragment]:
        for report in provider_reports(self.provider_id, self.viewer):
            context = {"report": report, "reports": [report], "rows": report.rows}
            context["all_listed"] = report.is_listed
            return render_parts("providers", ("status", "disputes", "limits"), context)
        return {}


@dataclass(frozen=True)
class ModelPage(ConsolePage):
    provider_id: int
    model: str

    def fragments(self) -> dict[str, Fragment]:
        for report in provider_reports(self.provider_id, self.viewer):
            row = report.find(self.model) or report.model(self.model)
            visible = Session.objects.visible_to(self.viewer)
            using = visible.open().recent().filter(limit_entry=row.entry.pk or 0)
            history = report.provider.history_of(self.model)
            context = {
                "row": row,
                "viewer": self.viewer,
                "rows": [row],
                "history": history.order_by("-pk")[:HISTORY_SHOWN],
                "sessions": using.order_by("-pk")[:HISTORY_SHOWN],
            }
            parts = ("disputes", "evidence", "history", "withdraw")
            return render_parts("providers", parts, context)
        return {}
