from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from sessions_app.models import Token
from sessions_app.models.tokens import TokenQuerySet
from sessions_app.models.viewer import Viewer, staff_see_only_totals


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin[Token]):
    list_display = ["name", "prefix", "user", "scope", "created_at", "revoked_at"]
    list_filter = ["scope", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["name", "prefix", "user__username"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return super().get_queryset(request).filter(Viewer.of(request.user).managed)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if staff_see_only_totals():  # A token in another's name would read all their sessions.
            kwargs["queryset"] = User.objects.filter(pk=request.user.pk or 0)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        # The name is the default source, and so part of the identity of the token's sessions.
        return ["user", "name", "scope", "prefix", "created_at", "revoked_at"] if obj else []

    def save_model(
        self, request: HttpRequest, obj: Token, form: ModelForm[Token], change: bool
    ) -> None:
        if not change:
            obj.issue()

    def response_add(
        self, request: HttpRequest, obj: Token, post_url_continue: str | None = None
    ) -> HttpResponse:
        # A page of its own: a message would carry the secret through a cookie.
        context = {**self.admin_site.each_context(request), "title": "New token", "token": obj}
        return render(request, "admin/new_token.html", context)

    @admin.action(description="Revoke selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, tokens: TokenQuerySet) -> None:
        self.message_user(request, f"Revoked {tokens.revoke()}. Their sockets are ending.")
