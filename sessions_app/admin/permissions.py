from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Model

_PRICES = {f"sessions_app.{action}_price" for action in ("view", "add", "change", "delete")}


class StaffSetPrices(BaseBackend):
    """Prices are edited in the admin site, where staff who are not superusers have no rights."""

    def get_user_permissions(
        self, user_obj: User | AnonymousUser, obj: Model | None = None
    ) -> set[str]:
        return set(_PRICES) if user_obj.is_active and user_obj.is_staff else set()

    def has_module_perms(self, user_obj: User | AnonymousUser, app_label: str) -> bool:
        return app_label == "sessions_app" and bool(self.get_user_permissions(user_obj))
