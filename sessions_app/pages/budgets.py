"""The Budgets page: each budget's burn-down, and the form that sets one."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from sessions_app.alerts.rules.period_budget import BOARD
from sessions_app.db.prepared import prepared
from sessions_app.ledger import period_budgets
from sessions_app.ledger.period_budgets import Measure, Spent
from sessions_app.models import PeriodBudget, Team
from sessions_app.models.viewer import Viewer, server_zone
from sessions_app.pages.forms import ZoneField

Point = tuple[float, float]


class PeriodBudgetForm(forms.ModelForm[PeriodBudget]):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        label="Person",
        empty_label="Everyone",
        to_field_name="username",
        required=False,
        error_messages={"invalid_choice": "There is no such member."},
    )
    team = forms.ModelChoiceField(
        Team.objects.all(),
        empty_label="Any",
        to_field_name="name",
        required=False,
        error_messages={"invalid_choice": "There is no such team."},
    )
    zone = ZoneField(required=False, help_text="Its days begin at midnight there.")

    class Meta:
        model = PeriodBudget
        fields = ["period", "user", "team", "project", "cost", "tokens", "zone"]

    def __init__(self, viewer: Viewer, data: Any = None) -> None:
        super().__init__(data, initial={"zone": server_zone().key})
        self._viewer = viewer
        self.fields["cost"].help_text = "Leave it empty for no cap. 0 allows nothing."
        if viewer.totals_only:
            self.fields["project"].help_text = "Not on this server, where staff see only totals."

    def clean_zone(self) -> str:
        return self.cleaned_data["zone"] or server_zone().key

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        if given["tokens"] is None and given["cost"] is None:
            raise forms.ValidationError("Give a cap in cost, in tokens, or in both.")
        if given["project"].startswith(("/", "~")):
            raise forms.ValidationError("Give the project's folder by its name alone, as in Usage.")
        user, team = given["user"], given["team"]
        if user and team and not user.memberships.filter(team=team).exists():
            raise forms.ValidationError(f"{user} is not in {team}, so nothing would count.")
        if given["project"] and self._viewer.totals_only:
            raise forms.ValidationError(
                "Staff see only totals on this server, so a budget names no project."
            )
        if not PeriodBudget(**given).shows_figures_to(self._viewer):
            raise forms.ValidationError(
                f"Staff see only totals on this server, so a budget for other people "
                f"must use the time zone {server_zone()}."
            )
        return given


@dataclass(frozen=True)
class BurnDown:
    """What is left, day by day. Coordinates are percentages of the plot."""

    spent: Spent
    now: datetime

    @cached_property
    def measure(self) -> Measure:
        return self.spent.measures[0]

    @property
    def figures(self) -> list[tuple[str, str]]:
        """For each cap, what is used of it, and the cap."""
        line = self.spent.line
        return [
            ("≥ " * one.is_floor(line) + one.text(one.of(line)), one.text(one.cap))
            for one in self.spent.measures
        ]

    @property
    def level(self) -> str:
        if self.spent.reason:
            return "bad"
        return "warn" if self.spent.percent >= 80 or self.runs_out else "good"

    @property
    def projected(self) -> str | None:
        amount = self.spent.period.projected(self._used, self.now)
        return None if amount is None else self.measure.text(amount)

    @property
    def runs_out(self) -> datetime | None:
        return self.spent.period.runs_out(self._used, self.measure.cap, self.now)

    @property
    def last_day(self) -> date | None:
        return self.runs_out.astimezone(self.spent.period.zone).date() if self.runs_out else None

    @cached_property
    def points(self) -> list[Point]:
        period, days = self.spent.period, period_budgets.by_day(self.spent)
        used, points = Decimal(0), [(0.0, 0.0)]
        for n in range(period.days):
            if (end := period.midnight(n + 1)) >= self.now:
                break
            if line := days.get(period.first + timedelta(days=n)):
                used += self.measure.of(line)
            points.append((self._x(end), self._y(used)))
        return [*points, (self._x(self.now), self._y(self._used))]

    @property
    def line(self) -> str:
        return "M" + "L".join(f"{x} {y}" for x, y in self.points)

    @property
    def area(self) -> str:
        return f"{self.line}V100H0Z"

    @property
    def projection(self) -> str:
        amount = self.spent.period.projected(self._used, self.now)
        if amount is None or self.spent.reason:
            return ""
        end = (self._x(self.runs_out), 100) if self.runs_out else (100, self._y(amount))
        return "M{} {}L{} {}".format(*self.points[-1], *end)

    @property
    def _used(self) -> Decimal:
        return self.measure.of(self.spent.line)

    def _x(self, moment: datetime) -> float:
        return round(self.spent.period.elapsed(moment) * 100, 2)

    def _y(self, used: Decimal) -> float:
        cap = self.measure.cap
        return round(min(max(float(used / cap), 0), 1) * 100, 2) if cap else 100


def burn_downs(viewer: Viewer, now: datetime) -> list[tuple[PeriodBudget, BurnDown | None]]:
    """The fullest first. One whose figures the viewer may not see has no chart."""
    found = PeriodBudget.objects.visible_to(viewer).select_related("user", "team").order_by("pk")
    pairs = [
        (
            one,
            BurnDown(period_budgets.spent_of(one, now), now)
            if one.shows_figures_to(viewer)
            else None,
        )
        for one in found
    ]
    return sorted(pairs, key=lambda pair: -pair[1].spent.percent if pair[1] else 1)


def spent_for(user_id: int | None) -> list[PeriodBudget]:
    """As the alerts last found them, since the board is drawn too often to add them up."""
    now = timezone.now()
    return [
        one
        for one in (_concerning(user_id) if user_id else ())
        if one.told.get(BOARD) == [one.period_at(now).first.isoformat(), 100]
    ]


@prepared
def _concerning(user_id: int) -> QuerySet[PeriodBudget]:
    return PeriodBudget.objects.concerning(user_id).order_by("pk")
