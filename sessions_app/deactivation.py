"""Ending a deactivated user's ways in for good, so that reactivating them brings none back."""

from datetime import timedelta
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session as BrowserSession
from django.utils import timezone

from sessions_app.models import Delivery, Invitation, JoinRequest, Token


def before_saving_user(
    instance: User, raw: bool, update_fields: frozenset[str] | None, **_: Any
) -> None:
    """Acts on reactivating too, for one who was deactivated by an earlier release or by SQL."""
    if raw or not instance.pk or (update_fields and not update_fields & {"is_active", "is_staff"}):
        return
    if (stored := User.objects.filter(pk=instance.pk).first()) is None:
        return
    if (stored.is_active, stored.is_staff) != (instance.is_active, instance.is_staff):
        Invitation.objects.filter(author=stored).delete()
    if stored.is_active != instance.is_active:
        Token.objects.filter(user=stored).revoke()
        JoinRequest.objects.filter(user=stored).delete()
        waiting = Delivery.objects.filter(destination__owner=stored).exclude(due_at=None)
        waiting.update(due_at=None, error="Its owner was removed.")
        _sign_out_everywhere(stored)
        # A sign-in link is signed with this time, so any change to it voids them all.
        last = stored.last_login
        instance.last_login = last + timedelta(microseconds=1) if last else stored.date_joined
        User.objects.filter(pk=stored.pk).update(last_login=instance.last_login)


def _sign_out_everywhere(user: User) -> None:
    live = BrowserSession.objects.filter(expire_date__gt=timezone.now())
    theirs = [one.pk for one in live if one.get_decoded().get(SESSION_KEY) == str(user.pk)]
    BrowserSession.objects.filter(pk__in=theirs).delete()
