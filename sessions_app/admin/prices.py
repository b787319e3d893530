from functools import partial

from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest

from sessions_app.jobs.repricing import reprice
from sessions_app.models import Price


@admin.register(Price)
class PriceAdmin(admin.ModelAdmin[Price]):
    """Every change prices the model's stored requests again."""

    list_display = ["model", "provider", "since", "input", "output", "cache_read", "cache_write"]
    search_fields = ["model", "provider"]

    def save_model(
        self, request: HttpRequest, obj: Price, form: ModelForm[Price], change: bool
    ) -> None:
        obj.save()
        for model in {obj.model, form.initial.get("model", obj.model)}:
            transaction.on_commit(partial(reprice, model))

    def delete_model(self, request: HttpRequest, obj: Price) -> None:
        obj.delete()
        transaction.on_commit(partial(reprice, obj.model))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Price]) -> None:
        for price in queryset:
            self.delete_model(request, price)
