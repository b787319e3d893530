from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest

from sessions_app.models import Override, Provider
from sessions_app.models.viewer import staff_see_only_totals
from sessions_app.pages.forms import ProviderForm


@admin.register(Provider)
class ProviderAdmin(admin.ModelAdmin[Provider]):
    form = ProviderForm
    list_display = ["name", "kind", "url", "key_env"]
    search_fields = ["name", "url"]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        listed, counts, forbidden, protected = super().get_deleted_objects(objs, request)
        if staff_see_only_totals():  # Django would list the sessions that wait on its probes.
            return [str(one) for one in objs], {}, forbidden, protected
        return listed, counts, forbidden, protected


@admin.register(Override)
class OverrideAdmin(admin.ModelAdmin[Override]):
    list_display = ["provider", "model", "tokens", "reason", "author", "updated_at"]
    list_filter = ["provider"]
    search_fields = ["model", "reason"]

    def save_model(
        self, request: HttpRequest, obj: Override, form: ModelForm[Override], change: bool
    ) -> None:
        obj.author = cast(User, request.user)
        obj.save()

    def delete_model(self, request: HttpRequest, obj: Override) -> None:
        obj.withdraw(by=cast(User, request.user))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Override]) -> None:
        for override in queryset:
            self.delete_model(request, override)
