from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from sessions_app.models.providers import Provider
from ullage.wire import MAX_NAME_LENGTH


def _rate(
    name: str, *, optional: bool = False, per: str = "million"
) -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(
        f"{name}, $ a {per}",
        max_digits=10,
        decimal_places=6,
        null=optional,
        blank=optional,
        validators=[MinValueValidator(0), MaxValueValidator(1000)],
    )


class Price(models.Model):
    """An admin's price for a model, which beats the catalog's."""

    model = models.CharField(max_length=MAX_NAME_LENGTH, help_text="As requests name it.")
    provider = models.CharField(
        max_length=MAX_NAME_LENGTH, blank=True, help_text="As sessions name it. Empty for any."
    )
    since = models.DateField(
        null=True, blank=True, help_text="The first day (UTC) it holds. Empty for all time."
    )
    input = _rate("input")
    output = _rate("output")
    cache_read = _rate("cache read", optional=True)
    cache_write = _rate("cache write", optional=True)
    cache_write_1h = _rate("one-hour cache write", optional=True)
    web_search = _rate("web search", optional=True, per="thousand")
    tier = models.CharField(
        max_length=MAX_NAME_LENGTH,
        blank=True,
        help_text="Such as fast, priority, flex or batch. Empty for the standard service.",
    )
    region = models.CharField(
        max_length=MAX_NAME_LENGTH,
        blank=True,
        help_text="Such as us. Empty for requests that may run anywhere.",
    )

    def __str__(self) -> str:
        return " ".join(filter(None, (self.provider, self.model, self.tier, self.region)))


class PriceTable(models.Model):
    """What one `ullage prices update` loaded, less the models that a later one has replaced."""

    source = models.TextField()
    format = models.CharField(max_length=20)
    loaded_at = models.DateTimeField()
    model_count = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    # Last, so that SQLite reads the other columns without walking through it.
    content = models.TextField(help_text="JSON, as genai-prices publishes its providers.")

    def __str__(self) -> str:
        return self.source


class Repricing(models.Model):
    """The one row that says how far history has been brought to the present prices."""

    fingerprint = models.CharField(max_length=64, help_text="Of all that a price depends on.")
    next_request = models.BigIntegerField(help_text="The highest id still to do, or 0.")
    next_session = models.BigIntegerField(help_text="The highest id still to do, or 0.")
    total = models.BigIntegerField(help_text="The sum of those two at the start.")

    def __str__(self) -> str:
        return f"repricing to {self.fingerprint}"


@receiver([post_save, post_delete], sender=Provider)
def _start_repricing_again(**_: object) -> None:
    """A change that is undone at once leaves the same fingerprint, but may have priced rows."""
    Repricing.objects.update(fingerprint="")
