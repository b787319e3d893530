from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.http import HttpRequest

from sessions_app.admin.user_deletion import DeletesInSteps
from sessions_app.models.viewer import TotalsOnly, Viewer, staff_see_only_totals

admin.site.unregister(User)


@admin.register(User)
class MemberAdmin(DeletesInSteps, UserAdmin[User]):
    """Where staff see only totals, they get no way to sign in as someone else."""

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        if obj and not Viewer.of(request.user).manages(obj.pk):
            rights = ["is_active", "is_staff", "is_superuser", "groups", "user_permissions"]
            return [(None, {"fields": ["username", *rights]})]
        return super().get_fieldsets(request, obj)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> Any:
        if staff_see_only_totals() and id != str(request.user.pk):
            raise TotalsOnly("Only the server's operator can help someone else to sign in.")
        return super().user_change_password(request, id, form_url)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        is_hidden = staff_see_only_totals() and lookup.startswith(("last_login", "date_joined"))
        return not is_hidden and super().lookup_allowed(lookup, value, request)  # type: ignore[arg-type]
