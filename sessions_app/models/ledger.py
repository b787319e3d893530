from decimal import Decimal
from functools import cache
from operator import itemgetter

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.base import ModelState

from sessions_app.core.ledger import COUNT_NAMES, PICO, Counts, dollars
from ullage.wire import MAX_COST, MAX_NAME_LENGTH

_FIGURES = itemgetter(*COUNT_NAMES)


class Labelled(models.Model):
    """What reports group by and add up. Labels are the session's as of the row's time."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    project = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    agent = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    requests = models.BigIntegerField(default=0)
    input = models.BigIntegerField(default=0)
    output = models.BigIntegerField(default=0)
    cache_read = models.BigIntegerField(default=0)
    cache_write = models.BigIntegerField(default=0)
    reasoning = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class Tally(Labelled):
    """A quarter-hour's sum of the rows below that share its labels and kind."""

    day = models.DateField(db_index=True, help_text="In UTC.")
    # Every time zone's midnight falls on a quarter of an hour.
    quarter = models.IntegerField(default=0, db_index=True, help_text="Counted from 1970.")
    kind = models.CharField(max_length=20)
    currency = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    digest = models.CharField(max_length=32, unique=True)
    coarse = models.BigIntegerField(help_text="Money, in thousandths.")
    fine = models.BigIntegerField(help_text="The rest of it, in 10⁻¹².")

    def __str__(self) -> str:
        return f"{self.day} {self.kind}"


class Usage(Labelled):
    at = models.DateTimeField(db_index=True)

    class Meta:
        abstract = True

    @property
    def counts(self) -> Counts:
        return Counts(*_FIGURES(self.__dict__))

    def figures(self) -> tuple[int, int, int, int, int, int]:
        figures: tuple[int, int, int, int, int, int] = _FIGURES(self.__dict__)
        return figures

    def share(self) -> tuple[str, str, int] | None:
        """Its kind, currency and money in the tallies, or None while reports leave it out."""
        raise NotImplementedError

    def set_counts(self, counts: Counts) -> None:
        vars(self).update(zip(COUNT_NAMES, counts.values(), strict=True))


class Request(Usage):
    """One model request, however often and through whichever endpoint it was reported."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="requests")
    position = models.PositiveIntegerField(help_text="Its order of arrival in the session.")
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    second_key = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    cost = models.PositiveBigIntegerField(null=True, help_text="In 10⁻¹² dollars.")
    context = models.BooleanField(default=True)
    restored = models.BooleanField(default=False, help_text="Known from a saved run alone.")
    provisional = models.BooleanField(default=False, help_text="Its key was made up.")
    named = models.BooleanField(default=False, help_text="A saved run's counter identifies it.")
    lower_bound = models.BooleanField(default=False, help_text="Its final counts are unknown.")
    also_reported_by = models.BigIntegerField(null=True, help_text="Another session's id.")
    # What else its price depends on.
    cache_write_1h = models.BigIntegerField(default=0)
    web_searches = models.BigIntegerField(default=0)
    tier = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    region = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    fill = models.BigIntegerField(null=True, help_text="Set if its counts add up several passes.")
    stated_cost = models.PositiveBigIntegerField(null=True, help_text="The agent's, as `cost`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_request")]
        indexes = [
            models.Index(
                fields=["user", "second_key"],
                # With `> ""`, SQLite would scan the index instead of searching it.
                condition=~models.Q(second_key=""),
                name="request_other_key",
            ),
            models.Index(
                fields=["user", "input"],
                condition=models.Q(provisional=True),
                name="request_provisional",
            ),
            models.Index(
                fields=["user", "at"], condition=models.Q(restored=True), name="request_restored"
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @classmethod
    def blank(cls, **values: object) -> "Request":
        """`Request(**values)` at a tenth of the cost, since one is made for every event."""
        row = object.__new__(cls)
        row.__dict__ = fields = _defaults_of_request() | values
        fields["_state"] = ModelState()
        return row

    @property
    def estimated(self) -> Decimal | None:
        return None if self.cost is None else dollars(self.cost)

    def share(self) -> tuple[str, str, int]:
        if self.cost is None:
            return "partial unpriced" if self.lower_bound else "unpriced", "", 0
        return "partial priced" if self.lower_bound else "priced", "USD", self.cost


@cache
def _defaults_of_request() -> dict[str, object]:
    return vars(Request())


class Turn(Usage):
    """An ACP agent's own account of a turn."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="turns")
    lower_bound = models.BooleanField()
    counted = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"turn at {self.at}"

    def share(self) -> tuple[str, str, int] | None:
        return ("partial turn" if self.lower_bound else "turn", "", 0) if self.counted else None


class Claim(Usage):
    """A saved run that holds more than it names. Its counts are what is still unattributed."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="claims")
    first_request = models.CharField(max_length=MAX_NAME_LENGTH, help_text="Names the lineage.")
    last_request = models.CharField(max_length=MAX_NAME_LENGTH)
    length = models.PositiveIntegerField()
    remainder = models.JSONField()
    digest = models.CharField(max_length=64)
    # Set for a stretch of an agent's own counter, which names no request.
    since = models.DateTimeField(null=True)
    until = models.DateTimeField(null=True, help_text="When the session next made a request.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="one_claim")]

    def __str__(self) -> str:
        return f"saved run up to {self.last_request}"

    def share(self) -> tuple[str, str, int]:
        return "unattributed", "", 0


class Charge(Usage):
    """A rise in an agent's own cost counter."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="charges")
    counted = models.BooleanField(default=True)
    currency = models.CharField(max_length=MAX_NAME_LENGTH)
    amount = models.CharField(max_length=40, help_text="Text, since SQLite's decimals are floats.")

    def __str__(self) -> str:
        return f"{self.amount} {self.currency}"

    def share(self) -> tuple[str, str, int] | None:
        money = int(Decimal(self.amount) * PICO)
        return ("reported", self.currency, money) if self.counted else None


class Budget(models.Model):
    """A cap on what a session and its subagents use."""

    session = models.OneToOneField("Session", models.CASCADE, related_name="budget")
    tokens = models.PositiveBigIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(10**15)]
    )
    cost = models.DecimalField(
        max_digits=15,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(MAX_COST - 1)],
    )
    currency = models.CharField(max_length=MAX_NAME_LENGTH, default="USD")

    def __str__(self) -> str:
        return f"budget of session {self.session_id}"
