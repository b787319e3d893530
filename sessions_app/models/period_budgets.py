from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q

from sessions_app.core.periods import Period
from sessions_app.models.ledger import Tally
from sessions_app.models.teams import Membership, Team
from sessions_app.models.viewer import Viewer, server_zone, staff_see_only_totals
from ullage.meter_text import money
from ullage.wire import MAX_COST, MAX_NAME_LENGTH


def caps_text(tokens: int | None, cost: Decimal | None, currency: str = "USD") -> str:
    caps = [] if tokens is None else [f"{tokens:,} tokens"]
    return " or ".join(caps if cost is None else [*caps, money(cost, currency)]) or "none"


class Length(models.TextChoices):
    DAY = "day", "daily"
    WEEK = "week", "weekly"
    MONTH = "month", "monthly"


class PeriodBudgetQuerySet(models.QuerySet["PeriodBudget"]):
    def covering(self, user_id: int) -> "PeriodBudgetQuerySet":
        """Those that this user's usage may count towards."""
        teams = Membership.objects.filter(user=user_id).values("team")
        return self.filter(Q(user=None) | Q(user=user_id), Q(team=None) | Q(team__in=teams))

    def concerning(self, user_id: int) -> "PeriodBudgetQuerySet":
        """Without those of projects that the user has never worked on."""
        has_worked = Exists(Tally.objects.filter(user=user_id, project=OuterRef("project")))
        return self.covering(user_id).filter(Q(project="") | Q(user=user_id) | Q(has_worked))

    def visible_to(self, viewer: Viewer) -> "PeriodBudgetQuerySet":
        if viewer.may_administer or viewer.owner_id is None:
            return self
        own = Q(pk__in=self.concerning(viewer.owner_id).values("pk"))
        return self.filter(own | Q(user__in=viewer.led) | Q(team__in=viewer.teams))


class PeriodBudget(models.Model):
    """A cap for each day, week or month. With no user, team or project, it is the server's."""

    period = models.CharField(max_length=5, choices=Length.choices, default=Length.MONTH)
    zone = models.CharField("Time zone", max_length=64)
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="budgets")
    project = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    tokens = models.PositiveBigIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(10**15)]
    )
    cost = models.DecimalField(
        "Cost, in USD",
        max_digits=15,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(MAX_COST - 1)],
    )
    told = models.JSONField(
        default=dict, editable=False, help_text="By audience: a period's first day, and a percent."
    )

    objects = PeriodBudgetQuerySet.as_manager()

    def __str__(self) -> str:
        return f"the {self.get_period_display()} budget for {self.scope}"

    @property
    def scope(self) -> str:
        parts = [
            self.user.username if self.user else "",
            f"team {self.team}" if self.team else "",
            self.project and f"project {self.project}",
        ]
        return " in ".join(filter(None, parts)) or "the whole server"

    @property
    def caps(self) -> str:
        return caps_text(self.tokens, self.cost)

    @property
    def labels(self) -> dict[str, str]:
        """Of the usage that counts towards it."""
        named = {"user": self.user, "team": self.team, "project": self.project}
        return {label: str(name) for label, name in named.items() if name}

    @property
    def tells_too_much(self) -> bool:
        """Its figures are finer than the totals that this server lets others see."""
        return staff_see_only_totals() and (bool(self.project) or self.zone != server_zone().key)

    def shows_figures_to(self, viewer: Viewer) -> bool:
        return not self.tells_too_much or viewer.owner_id in (None, self.user_id)

    def period_at(self, moment: datetime) -> Period:
        return Period.around(moment, self.period, ZoneInfo(self.zone))
