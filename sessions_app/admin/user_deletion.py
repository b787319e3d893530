from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from sessions_app.models import Deletion, Session, Token
from sessions_app.models.deletions import leaving_users
from sessions_app.models.viewer import staff_see_only_totals
from sessions_app.writing import deletion


class DeletesInSteps(admin.ModelAdmin[User]):
    """Django would load every row of a user's, to list it and then to delete it."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).exclude(pk__in=leaving_users())

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[Any], dict[str, int], set[str], list[str]]:
        users, listed = list(objs), list[Any]()
        sessions = tokens = 0
        is_private = staff_see_only_totals()
        for user in users:
            own = Session.objects.filter(user=user).count()
            sessions, tokens = sessions + own, tokens + Token.objects.filter(user=user).count()
            what = "Their sessions" if is_private else f"{own:,} session{pluralize(own)}"
            listed += [f"User: {user}", [f"{what}, with all usage"]]
        may_not = tokens and not request.user.has_perm("sessions_app.delete_token")
        counts = {"users": len(users), "sessions": sessions, "tokens": tokens}
        if is_private:
            del counts["sessions"]
        return listed, counts, {"token"} if may_not else set(), []

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        deletion.delete_user(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            deletion.delete_user(user)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if request.method == "GET" and self.has_view_or_change_permission(request):
            for one in Deletion.objects.filter(whole_user=True).select_related("user"):
                text = f"Deleting {one}: {one.percent}% done. Until it ends, reports hold the rest."
                self.message_user(request, text, messages.WARNING)
        return super().changelist_view(request, extra_context)
