from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from ullage.wire import MAX_NAME_LENGTH


def _rate(name: str, *, optional: bool = False) -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(
        f"{name}, $ a million",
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

    def __str__(self) -> str:
        return f"{self.provider} {self.model}".strip()
