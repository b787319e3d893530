"""Filling the audit log. It listens to the models, so pages, API, admin and commands all count."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.db.models import Model
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_delete, pre_save
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from sessions_app import models
from sessions_app.models import AuditEntry, AuditKind
from sessions_app.models.audit_log import acting_as, record

FAILURES_APART = timedelta(minutes=1)
"""Anyone can fail to sign in, and must not be able to fill the disk that way."""

_WAYS_IN = {
    "django": "with a password",
    "sesame": "with a link",
    "sessions_app": "by single sign-on",
}
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "web_search")

Handler = Callable[[HttpRequest], HttpResponseBase]


def note_who_acts(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with acting_as(request):
            return get_response(request)

    return middleware


def listen() -> None:
    user_logged_in.connect(_signed_in)
    user_login_failed.connect(_failed)
    for model in _DESCRIBED:
        pre_save.connect(_before_saving, model)
        post_save.connect(_saved, model)
        # Before, since what describes a row may be deleted along with it.
        pre_delete.connect(_deleting, model)
    post_delete.connect(_user_deleted, User)
    post_save.connect(_invited, models.Invitation)
    pre_delete.connect(_deleting_token, models.Token)
    for link in (User.groups, User.user_permissions):
        m2m_changed.connect(_rights_changed, link.through)


def note_refused_sign_in(text: str, owner_id: int | None = None) -> None:
    lately = AuditEntry.objects.filter(kind=AuditKind.SIGN_IN).order_by("-pk")[:50]
    since = timezone.now() - FAILURES_APART
    if not any(one.text == text and one.at > since for one in lately):
        record(AuditKind.SIGN_IN, text, owner_id)


def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    way = _WAYS_IN.get(request.session.get(BACKEND_SESSION_KEY, "").partition(".")[0], "")
    with acting_as(user.username):
        record(AuditKind.SIGN_IN, f"Signed in {way}".strip(), user.pk)


def _failed(credentials: dict[str, Any], **_: Any) -> None:
    """An unknown name is left out, since it may be a password in the wrong field."""
    name = str(credentials.get("username") or "")
    if name.isprintable() and (user := User.objects.filter(username=name).first()):
        note_refused_sign_in(f"Failed to sign in as {user}", user.pk)


def _user(user: User) -> tuple[str, str]:
    role = "superuser" if user.is_superuser else "staff" if user.is_staff else "member"
    return f"the role of {user}", role if user.is_active else "removed"


def _membership(one: models.Membership) -> tuple[str, str]:
    return f"the place of {one.user} in team {one.team}", "lead" if one.is_lead else "member"


def _price(price: models.Price) -> tuple[str, str]:
    named = [price.provider, price.model, price.tier, price.region]
    rates = ((name.replace("_", " "), getattr(price, name)) for name in _RATES)
    listed = [
        f"{name} {Decimal(str(rate)).normalize():f}" for name, rate in rates if rate is not None
    ]
    since = [f"since {price.since}"] if price.since else []
    return f"the price of {' '.join(filter(None, named))}", ", ".join([*listed, *since])


def _override(one: models.Override) -> tuple[str, str]:
    return f"the limit of {one.provider} {one.model}", f"{one.tokens:,} tokens ({one.reason})"


_DESCRIBED: dict[type[Model], tuple[AuditKind, Callable[[Any], tuple[str, str]]]] = {
    User: (AuditKind.ROLE, _user),
    models.Membership: (AuditKind.ROLE, _membership),
    models.Team: (AuditKind.ROLE, lambda team: ("a team", team.name)),
    models.Price: (AuditKind.PRICE, _price),
    models.PriceTable: (AuditKind.PRICE, lambda table: ("a table of prices", table.source)),
    models.Override: (AuditKind.OVERRIDE, _override),
    models.PeriodBudget: (AuditKind.BUDGET, lambda one: (str(one), f"{one.caps}, in {one.zone}")),
}
"""Each gives what a row is about, and its value."""


def _is_routine(raw: bool, update_fields: frozenset[str] | None) -> bool:
    return raw or update_fields == frozenset(["last_login"])


def _before_saving(
    sender: type[Model], instance: Any, raw: bool, update_fields: frozenset[str] | None, **_: Any
) -> None:
    stored = (
        None
        if _is_routine(raw, update_fields)
        else sender._default_manager.filter(pk=instance.pk).first()
    )
    instance._audited_as = stored and _DESCRIBED[sender][1](stored)


def _saved(
    sender: type[Model], instance: Any, raw: bool, update_fields: frozenset[str] | None, **_: Any
) -> None:
    kind, describe = _DESCRIBED[sender]
    if _is_routine(raw, update_fields):
        return
    # As stored, since code may have given a figure as text.
    (what, value), before = (
        describe(sender._default_manager.get(pk=instance.pk)),
        instance._audited_as,
    )
    if before is None:
        record(kind, f"Set {what}: {value}")
    elif before != (what, value):
        renamed = "" if before[0] == what else f"{what}: "
        record(kind, f"Changed {before[0]} from {before[1]} to {renamed}{value}")


def _deleting(sender: type[Model], instance: Model, **_: Any) -> None:
    kind, describe = _DESCRIBED[sender]
    if sender is not User:
        record(kind, "Removed {}: {}".format(*describe(instance)))


def _user_deleted(instance: User, **_: Any) -> None:
    record(AuditKind.ROLE, f"Finished deleting {instance}")


def _invited(instance: models.Invitation, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        role = "staff" if instance.as_staff else "a member"
        record(AuditKind.ROLE, f"Invited {instance.note or 'someone'} as {role}")


def _deleting_token(instance: models.Token, **_: Any) -> None:
    if instance.revoked_at is None:
        instance.log("Deleted")


def _rights_changed(
    instance: Model, action: str, model: type[Model], pk_set: Any, **_: Any
) -> None:
    if action in ("post_add", "post_remove") and pk_set:
        names = ", ".join(sorted(map(str, model._default_manager.filter(pk__in=pk_set))))
        done = f"Gave {instance}" if action == "post_add" else f"Took from {instance}"
        record(AuditKind.ROLE, f"{done} these rights in the admin site: {names}")
