from functools import partial

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest

from sessions_app.jobs import repricing
from sessions_app.models import Price

_RATES = ["input", "output", "cache_read", "cache_write", "cache_write_1h", "web_search"]
_WHEN_EMPTY = {
    "cache_read": "Empty for the input rate.",
    "cache_write": "Empty for the input rate.",
    "cache_write_1h": "Empty for twice the input rate, or once if cache write is empty too.",
    "web_search": "Empty for the model's listed fee. With none, a search is unpriced.",
}


class PriceForm(ModelForm[Price]):
    class Meta:
        help_texts = _WHEN_EMPTY


@admin.register(Price)
class PriceAdmin(admin.ModelAdmin[Price]):
    """Every change prices the stored requests again."""

    form = PriceForm
    list_display = ["model", "provider", "tier", "region", "since", *_RATES]
    search_fields = ["model", "provider"]
    fieldsets = [
        (None, {"fields": ["model", "provider", "since"]}),
        ("Rates in USD", {"fields": [*_RATES]}),
        (
            "Only for one tier or region",
            {
                "fields": ["tier", "region"],
                "description": "A tier or region with no price of its own gets the standard one, "
                "times the model's listed factor. With no listed factor, it is unpriced.",
            },
        ),
    ]

    def save_model(
        self, request: HttpRequest, obj: Price, form: ModelForm[Price], change: bool
    ) -> None:
        obj.save()
        transaction.on_commit(partial(_reprice, request))

    def delete_model(self, request: HttpRequest, obj: Price) -> None:
        obj.delete()
        transaction.on_commit(partial(_reprice, request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Price]) -> None:
        queryset.delete()
        transaction.on_commit(partial(_reprice, request))


def _reprice(request: HttpRequest) -> None:
    if not repricing.catch_up():
        messages.info(request, "Older requests are being repriced in the background.")
