from decimal import Decimal
from functools import cache
from operator import itemgetter

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.base import ModelState

from sessions_app.core.ledger import COUNT_NAMES, Counts, Totals, dollars, pico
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
    kind = models.CharField(max_length=40)
    currency = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    digest = models.CharField(max_length=32, unique=True)
    coarse = models.BigIntegerField(help_text="Money, in thousandths.")
    fine = models.BigIntegerField(help_text="The rest of it, in 10⁻¹².")

    class Meta:
        verbose_name_plural = "tallies"
        indexes = [models.Index(fields=["user", "quarter"], name="tally_of_user")]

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

    def add_to(self, totals: Totals, sign: int = 1) -> None:
        """Add it to its session's totals or, with a sign of -1, take it out again."""
        raise NotImplementedError

    def set_counts(self, counts: Counts) -> None:
        vars(self).update(zip(COUNT_NAMES, counts.values(), strict=True))


class Priced(Usage):
    cost = models.PositiveBigIntegerField(null=True, help_text="In 10⁻¹² dollars.")
    billed_by = models.BigIntegerField(
        null=True, help_text="With no price: the session whose reported cost includes it."
    )

    class Meta:
        abstract = True

    @property
    def is_billed(self) -> bool:
        return self.cost is None and self.billed_by is not None

    def _share_as(self, kind: str) -> tuple[str, str, int]:
        if self.cost is None:
            return f"{kind} billed" if self.is_billed else kind, "", 0
        return kind, "USD", self.cost


def _in_order_of_time(name: str) -> models.Index:
    """It stands in for the foreign key's own index."""
    return models.Index(fields=["session", "at"], name=f"{name}_in_session")


def _of_user(name: str) -> models.Index:
    """Without it, SQLite reads all of a user's rows to find an hour's."""
    return models.Index(fields=["user", "at"], name=f"{name}_of_user")


class Request(Priced):
    """One model request, however often and through whichever endpoint it was reported."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="requests", db_index=False)
    position = models.PositiveIntegerField(help_text="Its order of arrival in the session.")
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    second_key = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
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
    reporter = models.CharField(max_length=12, blank=True, help_text="A hash of who reported it.")
    aliases = models.TextField(blank=True, help_text="JSON: its ids by other reporters.")
    # These allow null, so that adding them does not mean copying the table.
    started_at = models.DateTimeField(null=True)
    cache_life = models.PositiveIntegerField(null=True, help_text="In seconds.")
    miss_cause = models.CharField(max_length=MAX_NAME_LENGTH, null=True)  # noqa: DJ001
    contents = models.TextField(null=True, help_text="JSON: what entered before it.")  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_request")]
        indexes = [
            _in_order_of_time("request"),
            _of_user("request"),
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
        row.__dict__ = fields = _defaults_of_request().copy()
        fields.update(values)
        fields["_state"] = ModelState()
        return row

    @property
    def estimated(self) -> Decimal | None:
        return None if self.cost is None else dollars(self.cost)

    def share(self) -> tuple[str, str, int]:
        if self.cost is not None:
            return "partial priced" if self.lower_bound else "priced", "USD", self.cost
        kind = "billed" if self.is_billed else "unpriced"
        return f"partial {kind}" if self.lower_bound else kind, "", 0

    def add_to(self, totals: Totals, sign: int = 1) -> None:
        partial, billed = self.lower_bound, self.billed_by is not None
        totals.count_row(
            self.counts, self.model, self.cost, sign=sign, partial=partial, billed=billed
        )


@cache
def _defaults_of_request() -> dict[str, object]:
    return vars(Request())


class DeletedRequest(Priced):
    """The counts of a deleted subagent's request, which its parent's counter still holds."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="deleted_requests")
    key = models.CharField(max_length=MAX_NAME_LENGTH, db_index=True)

    def __str__(self) -> str:
        return self.key


class Turn(Priced):
    """An agent's own account of a turn. Its counts are what that adds to the turn's requests."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="turns", db_index=False)
    lower_bound = models.BooleanField()
    counted = models.BooleanField(default=True, help_text="Whether it adds anything.")
    stated = models.JSONField(default=list, help_text="The counts as the agent gave them.")
    used = models.PositiveIntegerField(default=0, help_text="The fill as the turn ended.")

    class Meta:
        indexes = [_in_order_of_time("turn"), _of_user("turn")]

    def __str__(self) -> str:
        return f"turn at {self.at}"

    def share(self) -> tuple[str, str, int] | None:
        kind = "partial " * self.lower_bound + ("turn" if self.requests else "unattributed")
        return self._share_as(kind) if self.counted else None

    def add_to(self, totals: Totals, sign: int = 1) -> None:
        totals.count_turn(self.counts, self.lower_bound, sign=sign)
        if self.counts.tokens:
            totals.count_cost_of_sum(self.model, self.cost, self.is_billed, sign)


class Claim(Priced):
    """A saved run or a counter that holds more than it names. Its counts are still unattributed."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="claims")
    first_request = models.CharField(max_length=MAX_NAME_LENGTH, help_text="Names the lineage.")
    last_request = models.CharField(max_length=MAX_NAME_LENGTH)
    length = models.PositiveIntegerField()
    remainder = models.JSONField()
    digest = models.CharField(max_length=64)
    # Set for a stretch of an agent's own counter, which names no request. It has one row for its
    # total, which names no model either, and one for each model.
    since = models.DateTimeField(null=True)
    until = models.DateTimeField(null=True, help_text="When the session next made a request.")
    stated_cost = models.PositiveBigIntegerField(null=True, help_text="The agent's, as `cost`.")
    reported = models.PositiveBigIntegerField(default=0, help_text="What that adds to estimates.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="one_claim")]

    def __str__(self) -> str:
        return f"saved run up to {self.last_request}"

    def share(self) -> tuple[str, str, int]:
        kind, currency, money = self._share_as("unattributed")
        if self.reported and self.counts.tokens and not (currency or self.is_billed):
            kind = "unattributed unpriced"
        return kind, "USD" if self.reported else currency, money + self.reported

    def add_to(self, totals: Totals, sign: int = 1) -> None:
        totals.count_unattributed(self.counts, sign)
        totals.count_reported("USD", sign * self.reported)
        if self.counts.tokens:
            totals.count_cost_of_sum(self.model, self.cost, self.is_billed, sign)


class Charge(Usage):
    """A rise in an agent's own cost counter. Money is text, since SQLite's decimals are floats."""

    session = models.ForeignKey("Session", models.CASCADE, related_name="charges", db_index=False)
    counted = models.BooleanField(default=True, help_text="Whether it adds anything.")
    currency = models.CharField(max_length=MAX_NAME_LENGTH)
    amount = models.CharField(max_length=40)
    reported = models.CharField(max_length=40, default="0", help_text="What it adds to estimates.")
    counter = models.CharField(max_length=40, blank=True, help_text="What the counter rose to.")
    used = models.PositiveIntegerField(default=0, help_text="The fill that came with it.")
    whole_session = models.BooleanField(default=False, help_text="It covers earlier turns too.")
    after_opening = models.BooleanField(
        default=False, help_text="The counter also holds an amount that was not counted."
    )
    lower_bound = models.BooleanField(default=False, help_text="And nothing explains that amount.")

    class Meta:
        indexes = [_in_order_of_time("charge"), _of_user("charge")]

    def __str__(self) -> str:
        return f"{self.amount} {self.currency}"

    def share(self) -> tuple[str, str, int] | None:
        kind = "partial reported" if self.lower_bound else "reported"
        return (kind, self.currency, pico(Decimal(self.reported))) if self.counted else None

    def add_to(self, totals: Totals, sign: int = 1) -> None:
        totals.count_reported(self.currency, sign * pico(Decimal(self.reported)))
        totals.partial_charges += sign * (self.lower_bound and self.counted)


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
    by_staff = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="So only staff may change it."
    )

    def __str__(self) -> str:
        return f"budget of session {self.session_id}"
